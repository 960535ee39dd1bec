#pragma once

#include "targets/common/target.hpp"

namespace edgewise {

/// Any processor that the runtime builds for. Its engines hold no instruction set: kernels are chosen when they load.
class CpuTarget : public Target {
 public:
  std::string_view name() const override { return "cpu"; }
  std::string description() const override { return "Any x86-64 or Arm processor, with Edgewise's runtime"; }
  Scheme scheme() const override { return {.bounds_sums = true}; }
  std::span<const Constraint> constraints() const override;
  Rules legalizing_rules() const override;
  Program compile(Graph region) const override;

  /// What `compile` does before it schedules. The interpreter runs the result, and engines must match it.
  static void lower(Graph& graph);
};

}  // namespace edgewise
