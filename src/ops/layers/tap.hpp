#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Shows its input to whoever watches the run, and has no result. Fusion ignores taps: a layer whose inner value is
/// tapped stays fused, and a shorter copy of it feeds the tap. So watching a value never changes the others.
struct Tap {
  std::string label = {};

  static std::string_view name() { return "Tap"; }
  void fields(Fields& field) { field("label", label); }
  static Traits traits() { return {.outputs = {0, 0}, .since_opset = 0, .has_effect = true}; }
  static void infer(Inference& /*node*/) {}
  static void eval(Evaluation& /*node*/) {}
};

}  // namespace edgewise::ops
