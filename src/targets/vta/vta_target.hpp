#pragma once

#include "devices/vta/config.hpp"
#include "targets/common/target.hpp"
#include "targets/vta/shift_lowering.hpp"

namespace edgewise::vta {

/// A VTA beside a processor.
class VtaTarget : public Target {
 public:
  VtaTarget(std::string name, const Config& config) : name_(std::move(name)), config_(config) {}

  std::string_view name() const override { return name_; }
  std::string description() const override;
  Scheme scheme() const override;
  std::span<const Constraint> constraints() const override;
  Rules legalizing_rules() const override;
  Program compile(Graph region) const override;
  Program compile_with_notes(Graph region, std::vector<std::string>& notes) const override;
  bool has_accelerator() const override { return true; }
  std::span<const Constraint> accelerator_constraints() const override { return layer_constraints(); }

  /// What `compile` does before it writes instructions. The interpreter runs the result, and engines must match it.
  LoweringReport lower(Graph& graph) const;

 private:
  std::string name_;
  Config config_;
};

}  // namespace edgewise::vta
