#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x [N, C, ...], weights [C, M / group, ...], bias? [M].
struct ConvTranspose {
  Window window = {};
  int64_t group = 1;
  Extents output_padding = {};
  Extents output_shape = {};

  static std::string_view name() { return "ConvTranspose"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
