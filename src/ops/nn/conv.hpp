#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x [N, C, ...], weights [M, C / group, ...], bias? [M].
struct Conv {
  Window window = {};
  int64_t group = 1;

  static std::string_view name() { return "Conv"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
