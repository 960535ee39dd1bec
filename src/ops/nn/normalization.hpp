#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// In inference mode. Inputs: x, scale, bias, mean, variance.
struct BatchNorm {
  float epsilon = 1e-5F;

  static std::string_view name() { return "BatchNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// Over the axes from `axis` on. Inputs: x, scale, bias?. Outputs: y, mean?, inverse deviation?.
struct LayerNorm {
  int64_t axis = -1;
  float epsilon = 1e-5F;

  static std::string_view name() { return "LayerNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
