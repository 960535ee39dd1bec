#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, min?, max?.
struct Clip {
  static std::string_view name() { return "Clip"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
