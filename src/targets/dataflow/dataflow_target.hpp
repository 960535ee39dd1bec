#pragma once

#include "targets/common/target.hpp"
#include "targets/dataflow/mapper/mapper.hpp"

namespace edgewise::dataflow {

/// A dataflow fabric beside a processor.
class DataflowTarget : public Target {
 public:
  DataflowTarget(std::string name, const Fabric& fabric, const MapOptions& options = {})
      : name_(std::move(name)), fabric_(fabric), options_(options) {}

  std::string_view name() const override { return name_; }
  std::string description() const override;
  Scheme scheme() const override { return {}; }
  std::span<const Constraint> constraints() const override;
  Rules legalizing_rules() const override;
  Program compile(Graph region) const override;
  Program compile_with_notes(Graph region, std::vector<std::string>& notes) const override;
  bool has_accelerator() const override { return true; }
  bool needs_reaches() const override { return true; }
  void check_capacity(Graph region) const override;

 private:
  std::string name_;
  Fabric fabric_;
  MapOptions options_;
};

}  // namespace edgewise::dataflow
