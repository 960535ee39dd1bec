#include "ops/layers/shift_layer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/nn/conv.hpp"
#include "ops/shape/stated_count.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kRank = 4;
constexpr int64_t kMostShift = 31;

std::vector<int64_t> spread(const Evaluation& node, size_t input) {
  const Extents extents = node.output_extents();
  if (!node.has(input)) return std::vector<int64_t>(count_elements(extents), 0);
  return broadcast_to(node.input(input), extents).to_integers();
}

}  // namespace

void ShiftLayer::fields(Fields& field) {
  window.fields(field);
  field("group", group);
  field("pools", pools);
  field("shift", shift);
  field("output_dtype", output_dtype);
}

Traits ShiftLayer::traits() { return {.inputs = {2, kInputCount}, .since_opset = 0}; }

void ShiftLayer::infer(Inference& node) const {
  node.set_dtype(output_dtype);
  for (const size_t input : {kCodes, kFilters}) {
    node.expect_dtype(input, DType::kInt8);
    node.expect_rank(input, kRank, kRank);
  }
  const bool gives_codes = output_dtype == DType::kInt8;
  if (!gives_codes && output_dtype != DType::kInt32 && output_dtype != DType::kFloat32) {
    fail("it cannot give {}", name_of(output_dtype));
  }
  if (node.has(kLows) != gives_codes || node.has(kHighs) != gives_codes) fail("codes, and only they, have two bounds");
  if (shift < -kMostShift || shift > kMostShift) fail("it cannot shift by {}", shift);

  Shape weights = node.shape(kFilters);
  if (pools) {
    if (window.kernel_shape.size() != 2 || weights[2] * weights[3] != 1) fail("a pool has a kernel, and one tap");
    check_stated_count(count_elements(window.kernel_shape), "taps");
    weights = {weights[0], weights[1], window.kernel_shape[0], window.kernel_shape[1]};
  }
  const Permutation to_last = channels_to_last(kRank);
  const Shape result =
      permute(conv_shape(permute(node.shape(kCodes), inverse(to_last)), weights, window, group), to_last);
  for (const size_t input : {kAddend, kLows, kHighs}) {
    if (!node.has(input)) continue;
    node.expect_dtype(input, DType::kInt32);
    if (node.shape(input) != Shape{weights[0]} && (input != kAddend || node.shape(input) != result)) {
      fail("its input {} does not fit its result", input);
    }
  }
  node.set_shape(result);
}

void ShiftLayer::eval(Evaluation& node) const {
  const Permutation to_last = channels_to_last(kRank);
  const Tensor planar = transposed(node.input(kCodes), inverse(to_last));
  Tensor weights = node.input(kFilters);
  if (pools) {
    const Extents& kernel = window.kernel_shape;
    weights = broadcast_to(weights, {weights.extents()[0], weights.extents()[1], kernel[0], kernel[1]});
  }
  const std::vector<double> sums =
      convolve(planar.to_doubles(), planar.extents(), weights.to_doubles(), weights.extents(), window, group);
  std::vector<int64_t> results =
      transposed(Tensor::of(permute(node.output_extents(), inverse(to_last)), sums), to_last).to_integers();

  const std::vector<int64_t> addends = spread(node, kAddend);
  const std::vector<int64_t> lows = spread(node, kLows);
  const std::vector<int64_t> highs = spread(node, kHighs);
  for (size_t i = 0; i < results.size(); ++i) {
    const auto total = static_cast<int32_t>(results[i] + addends[i]);
    results[i] = shift >= 0 ? total >> shift : total << -shift;
    if (output_dtype == DType::kInt8) results[i] = std::max(std::min(results[i], highs[i]), lows[i]);
  }
  node.set_integers(results);
}

/// One weight for each channel is a scale, a residual or an average, and none of the model's products.
Dim ShiftLayer::macs(const Inference& node) const {
  const Dim products = product(std::span(node.shape(kFilters)).subspan(1));
  return products == 1 && group > 1 ? Dim(0) : product(*node.output().type.shape) * products;
}

}  // namespace edgewise::ops
