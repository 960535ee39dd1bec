#pragma once

#include "ops/nn/conv.hpp"

// Products of codes that carry their own scales. They expand to the Q/DQ form, which becomes an integer layer. Where no
// layer would take that, they expand to ConvInteger or MatMulInteger. `eval` always does, so its sums are exact.

namespace edgewise::ops {

/// Inputs: x, its scale and zero point; the weights with theirs; the result's; an int32 bias?.
struct QLinearConv {
  bool is_contrib = false;  // ONNX Runtime's own, which may have its channels last
  Conv conv = {};
  bool channels_last = false;
  bool sums_integers = false;  // set by `eval` alone

  std::string_view name() const { return is_contrib ? "com.microsoft.QLinearConv" : "QLinearConv"; }
  void fields(Fields& field);
  Traits traits() const;
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: a, its scale and zero point (one, or by row); b with its own (one, or by column); the result's.
struct QLinearMatMul {
  bool sums_integers = false;  // set by `eval` alone

  static std::string_view name() { return "QLinearMatMul"; }
  static Traits traits();
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
  Dim macs(const Inference& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: a and b as for QLinearMatMul; an int32 addend?; the result's scale? and zero point?, or else it is float.
struct QGemm {
  float alpha = 1;
  bool trans_a = false;
  bool trans_b = false;
  bool sums_integers = false;  // set by `eval` alone

  static std::string_view name() { return "com.microsoft.QGemm"; }
  void fields(Fields& field);
  static Traits traits();
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: a, b, their scales, their zero points?, a bias?.
struct MatMulIntegerToFloat {
  static std::string_view name() { return "com.microsoft.MatMulIntegerToFloat"; }
  static Traits traits();
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: a in float, b, b's scale, b's zero point?, a bias?.
struct DynamicQuantizeMatMul {
  static std::string_view name() { return "com.microsoft.DynamicQuantizeMatMul"; }
  static Traits traits();
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
