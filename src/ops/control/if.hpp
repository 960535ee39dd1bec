#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: the condition, then the values that either branch captures. Bodies: then and else; each takes all those
/// values.
struct If {
  static std::string_view name() { return "If"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
