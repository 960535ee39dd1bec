#include "ops/layers/layer.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/relayout.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

constexpr Traits kWeightedTraits = {
    .inputs = {2, kLayerInputCount}, .since_opset = 0, .quant_role = QuantRole::kWeighted};

/// Checks the weights against the input, and what goes by output channel.
void check_weighted(const Inference& node, const Dim& channels, const Dim& products) {
  const bool is_integer_layer = is_8_bit(node.dtype(kData));
  if (is_integer_layer ? !is_8_bit(node.dtype(kWeights)) : node.dtype(kWeights) != DType::kFloat32) {
    fail("its input is {}, but its weights are {}", name_of(node.dtype(kData)), name_of(node.dtype(kWeights)));
  }
  if (is_integer_layer && products.is_static() && products.value() > kMostIntegerProducts) {
    fail("a sum of {} products could overflow int32", products.value());
  }
  if (node.has(kWeightZeroPoints)) {
    if (!is_integer_layer) fail("float weights cannot have zero points");
    node.expect_dtype(kWeightZeroPoints, node.dtype(kWeights));
  }
  for (const size_t input : {kWeightZeroPoints, kScale, kBias, kResidualScales, kFactors}) {
    if (!node.has(input)) continue;
    node.expect_rank(input, 0, 1);
    const Dim count = product(node.shape(input));
    if (count != 1) Inference::expect_equal(count, channels, "the output channels and the values given for them");
  }
}

std::vector<double> centred_input(const Tensor& data, const Fused& fused) {
  std::vector<double> values = data.to_doubles();
  for (double& value : values) {
    value -= static_cast<double>(fused.input_zero_point);
  }
  return values;
}

/// The weights less their zero points, which go along `axis`.
std::vector<double> centred_weights(const Evaluation& node, const Tensor& weights, size_t axis) {
  std::vector<double> values = weights.to_doubles();
  if (!node.has(kWeightZeroPoints)) return values;
  const std::vector<double> zero_points = node.input(kWeightZeroPoints).to_doubles();
  const int64_t stride = strides_of(weights.extents())[axis];
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] -= zero_points[i / stride % zero_points.size()];
  }
  return values;
}

Permutation swapping_last_two(size_t rank) { return swapping_axes(rank, -2, -1); }

}  // namespace

void ConvLayer::fields(Fields& field) {
  window.fields(field);
  field("group", group);
  field("channels_last", channels_last);
  fused.fields(field);
}

Traits ConvLayer::traits() { return kWeightedTraits; }

void ConvLayer::infer(Inference& node) const {
  node.set_dtype(fused.output_dtype);
  const Permutation to_last = channels_to_last(node.rank(kData));
  const Shape& weights = node.shape(kWeights);
  const Shape planar = channels_last ? permute(node.shape(kData), inverse(to_last)) : node.shape(kData);
  const Shape result = conv_shape(planar, weights, window, group);
  check_weighted(node, weights[0], product(std::span(weights).subspan(1)));
  fused.infer(node, channels_last ? permute(result, to_last) : result);
}

void ConvLayer::eval(Evaluation& node) const {
  const Tensor& weights = node.input(kWeights);
  const Permutation to_last = channels_to_last(weights.rank());
  const Tensor planar = channels_last ? transposed(node.input(kData), inverse(to_last)) : node.input(kData);
  const std::vector<double> sums = convolve(centred_input(planar, fused), planar.extents(),
                                            centred_weights(node, weights, 0), weights.extents(), window, group);
  if (!channels_last) return fused.eval(node, sums, weights.rank() - 2);
  const Tensor planar_sums = Tensor::of(permute(node.output_extents(), inverse(to_last)), sums);
  fused.eval(node, transposed(planar_sums, to_last).values<double>());
}

bool ConvLayer::relayout(Relayout& layout) {
  if (channels_last || layout.permutation != channels_to_last(layout.rank())) return false;
  channels_last = true;
  layout.transpose_input(kData);
  if (layout.has(kResidual)) layout.transpose_input(kResidual);
  return true;
}

Dim ConvLayer::macs(const Inference& node) const {
  return product(*node.output().type.shape) * product(std::span(node.shape(kWeights)).subspan(1));
}

void MatMulLayer::fields(Fields& field) {
  field("transposed_weights", transposed_weights);
  fused.fields(field);
}

Traits MatMulLayer::traits() { return kWeightedTraits; }

void MatMulLayer::infer(Inference& node) const {
  node.set_dtype(fused.output_dtype);
  node.expect_rank(kWeights, 2, kAnyNumber);
  Shape weights = node.shape(kWeights);
  if (transposed_weights) weights = permute(weights, swapping_last_two(weights.size()));
  Shape result = matmul_shape(node.shape(kData), weights);
  check_weighted(node, weights.back(), node.shape(kData).back());
  fused.infer(node, std::move(result));
}

void MatMulLayer::eval(Evaluation& node) const {
  const Tensor& data = node.input(kData);
  const size_t rank = node.input(kWeights).rank();
  const Tensor weights =
      transposed_weights ? transposed(node.input(kWeights), swapping_last_two(rank)) : node.input(kWeights);
  fused.eval(node, multiply_matrices(centred_input(data, fused), data.extents(),
                                     centred_weights(node, weights, rank - 1), weights.extents()));
}

Dim MatMulLayer::macs(const Inference& node) const {
  return product(*node.output().type.shape) * node.shape(kData).back();
}

void AffineLayer::fields(Fields& field) { fused.fields(field); }

Traits AffineLayer::traits() { return {.inputs = {1, kResidual + 1}, .since_opset = 0, .elementwise = true}; }

void AffineLayer::infer(Inference& node) const {
  node.set_dtype(fused.output_dtype);
  if (node.has(kWeights) || node.has(kWeightZeroPoints)) fail("it takes no weights");
  const Shape& shape = node.shape(kData);
  for (const size_t input : {kScale, kBias}) {
    if (!node.has(input)) continue;
    node.expect_rank(input, 0, shape.size());
    const Shape widened = broadcast(shape, node.shape(input));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Inference::expect_equal(shape[axis], widened[axis], "the sizes of the input and of its scale or bias");
    }
  }
  fused.infer(node, shape);
}

void AffineLayer::eval(Evaluation& node) const { fused.eval(node, centred_input(node.input(kData), fused)); }

}  // namespace edgewise::ops
