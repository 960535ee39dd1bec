#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// NumPy's matmul.
struct MatMul {
  static std::string_view name() { return "MatMul"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
  static Dim macs(const Inference& node);
};

/// alpha * A * B + beta * C. Inputs: A, B, C?.
struct Gemm {
  float alpha = 1;
  float beta = 1;
  bool trans_a = false;
  bool trans_b = false;

  static std::string_view name() { return "Gemm"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  static void write(NodeWriter& node);
  Dim macs(const Inference& node) const;
};

/// The shape of the product, by the rules of NumPy. Fails when the shapes do not fit.
Shape matmul_shape(const Shape& a, const Shape& b);

/// The product, by the same rules. Sums of 8-bit products are exact in double.
std::vector<double> multiply_matrices(std::span<const double> a, const Extents& a_extents, std::span<const double> b,
                                      const Extents& b_extents);

}  // namespace edgewise::ops
