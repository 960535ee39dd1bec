#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: a condition, the values where it holds, and those where it does not. All three broadcast.
struct Where {
  static std::string_view name() { return "Where"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
