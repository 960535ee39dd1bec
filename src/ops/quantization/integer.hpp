#pragma once

#include "ops/nn/conv.hpp"

// ONNX's products of 8-bit codes. Their int32 sums are exact, and wrap where they do not fit.

namespace edgewise::ops {

/// Inputs: a, b, a's zero point? (one, or one for each row), b's zero point? (one, or one for each column).
struct MatMulInteger {
  static std::string_view name() { return "MatMulInteger"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
  static Dim macs(const Inference& node);
};

/// Inputs: x, weights, x's zero point?, the weights' zero point? (one, or one for each output channel).
struct ConvInteger {
  Conv conv = {};

  static std::string_view name() { return "ConvInteger"; }
  void fields(Fields& field) { conv.fields(field); }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const { conv.write(node); }
  static Dim macs(const Inference& node) { return Conv::macs(node); }
};

}  // namespace edgewise::ops
