#pragma once

#include <limits>

#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"

// The products into which ONNX Runtime's optimiser fuses their neighbours.

namespace edgewise::ops {

/// Inputs: those of Conv, then an addend?, which comes before the activation.
struct FusedConv {
  Conv conv = {};
  std::string activation = {};
  std::vector<float> activation_params = {};

  static std::string_view name() { return "com.microsoft.FusedConv"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {2, 4}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

struct FusedGemm {
  static constexpr float kLeftOut = std::numeric_limits<float>::infinity();

  Gemm gemm = {};
  std::string activation = {};
  float activation_alpha = kLeftOut;
  float activation_beta = kLeftOut;
  float activation_gamma = kLeftOut;

  static std::string_view name() { return "com.microsoft.FusedGemm"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {2, 3}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// alpha * A * B. Transposing the batch moves the first axis behind it, and comes before transposing the matrices.
struct FusedMatMul {
  float alpha = 1;
  bool trans_a = false;
  bool trans_b = false;
  bool trans_batch_a = false;
  bool trans_batch_b = false;

  static std::string_view name() { return "com.microsoft.FusedMatMul"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {2, 2}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
