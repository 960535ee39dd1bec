#pragma once

#include "base/activation.hpp"
#include "ops/nn/window.hpp"
#include "ops/op.hpp"

// Layers are the operators that engines run: a sum of products with everything that follows it fused in. On 8-bit
// inputs they are the integer operators. Their sums are then exact in int32, and each step after that is one float32
// operation in the order given here, so every back end can match the interpreter bit for bit.
//
//     value = activate(fma(float(residual - residual_zero_point), residual_scale, fma(float(sum), scale, bias)))
//     float = value * factor
//     code  = saturate(round_half_to_even(value * (factor * (1 / output_scale))) + output_zero_point)

namespace edgewise::ops {

/// The inputs of every layer. Those from kWeightZeroPoints on are optional. Only a weighted layer has the last two,
/// which go by output channel; kResidualScales then takes the place of `residual_scale`.
enum LayerInput : size_t {
  kData,
  kWeights,
  kWeightZeroPoints,
  kScale,
  kBias,
  kResidual,
  kResidualScales,
  kFactors,
  kLayerInputCount
};

/// The attributes that all layers share.
struct Fused {
  int64_t input_zero_point = 0;
  int64_t residual_zero_point = 0;
  float residual_scale = 1;
  Activation activation = {};
  DType output_dtype = DType::kFloat32;  // or 8-bit codes
  float output_scale = 1;
  int64_t output_zero_point = 0;

  void fields(Fields& field);

  /// Checks the inputs that all layers share, and gives the result its shape.
  void infer(Inference& node, Shape shape) const;

  /// Turns the sums into the result. Scale and bias are read as if they had `trailing_axes` more unit axes.
  void eval(Evaluation& node, std::span<const double> sums, size_t trailing_axes = 0) const;
};

/// A convolution. Weights are [M, C / group, ...] in either layout. Their zero points, the scale and the bias have one
/// element, or one for each output channel.
struct ConvLayer {
  Window window = {};
  int64_t group = 1;
  bool channels_last = false;
  Fused fused = {};

  static std::string_view name() { return "ConvLayer"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  bool relayout(Relayout& layout);
  Dim macs(const Inference& node) const;
};

/// [..., M, K] times [..., K, N], broadcast as in NumPy. Zero points, scale and bias go by column.
struct MatMulLayer {
  bool transposed_weights = false;  // they are [..., N, K]
  Fused fused = {};

  static std::string_view name() { return "MatMulLayer"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
};

/// A layer without weights, whose sum is its input. Scale and bias broadcast to the input, and may be computed.
struct AffineLayer {
  Fused fused = {};

  static std::string_view name() { return "AffineLayer"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// Null unless `op` is a layer.
const Fused* fused_part(const Op& op);

/// `layer` with other shared attributes.
Op with_fused_part(const Op& layer, const Fused& fused);

bool is_8_bit(DType dtype);

/// The most products of 8-bit numbers, less their zero points, whose sum always fits in int32.
inline constexpr int64_t kMostIntegerProducts = std::numeric_limits<int32_t>::max() / (255 * 255);

}  // namespace edgewise::ops
