#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/math.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/nn/softmax.hpp"
#include "targets/dataflow/lowering/curves.hpp"
#include "targets/dataflow/lowering/nodes.hpp"
#include "targets/dataflow/lowering/views.hpp"

// A row holds whole tokens, so each of these is one layer that goes over a token twice.

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

/// Of a code's distance below the largest of its token.
Curve exponential_for(const Signal& scores) {
  constexpr double kOne = 1 << 28;
  constexpr double kTolerance = kOne / (1 << 18);
  const auto power = [&](int64_t below) {
    return kOne * math::exp(static_cast<float>(static_cast<double>(below) * scores.step));
  };
  return fit_curve(power, -2 * scores.magnitude, 0, kTolerance).curve;
}

void lower_softmax(const Node& node, const ops::Softmax& softmax, RegionBuilder& builder) {
  if (softmax.log || softmax.flatten) fail("a Softmax on the fabric goes along one axis, and takes no logarithm");
  const Signal x = builder.read(node.input(0));
  Permutation order(x.extents().size());
  std::iota(order.begin(), order.end(), 0);
  const auto axis = order.begin() + static_cast<int64_t>(normalize_axis(softmax.axis, order.size()));
  std::rotate(axis, axis + 1, order.end());
  Draft draft = Draft::of(Kind::kSoftmax, x.seen_as(permuted(x.operand.view, order)), "softmax");
  draft.instruction.exponential = exponential_for(x);
  draft.formula = {.core_bounds = {std::ldexp(1.0, kProbabilityBits)}, .scales = {std::ldexp(1.0, -kProbabilityBits)}};
  draft.reads_loose = false;
  builder.compute(node, std::move(draft), inverse(order));
}

Reals parameters_of(const Node& node, size_t index, const Extents& token, double absent) {
  if (node.input(index) == nullptr) return {absent};
  const Tensor* constant = node.constant_input(index);
  if (constant == nullptr || constant->count() > count_elements(token) || constant->rank() > token.size()) {
    fail("a LayerNorm on the fabric has one constant scale and bias for all tokens");
  }
  return broadcast_to(*constant, token).to_doubles();
}

void lower_layer_norm(const Node& node, const ops::LayerNorm& norm, RegionBuilder& builder) {
  const Signal x = builder.read(node.input(0));
  const auto axis = static_cast<int64_t>(normalize_axis(norm.axis, x.extents().size()));
  const Extents token(x.extents().begin() + axis, x.extents().end());
  Extents extents(x.extents().begin(), x.extents().begin() + axis);
  const auto channels = static_cast<double>(extents.emplace_back(count_elements(token)));
  const double epsilon = norm.epsilon * (channels / x.step) * (channels / x.step);
  if (node.outputs().size() > 1 || channels > kMostNormalizedChannels ||
      !(epsilon < static_cast<double>(kMostEpsilon))) {
    fail("a LayerNorm on the fabric has one output, and at most 16,384 channels that are not all zero");
  }
  Draft draft = Draft::of(Kind::kLayerNorm, builder.reshaped(x, extents, node), "layer norm");
  draft.instruction.epsilon = std::max<int64_t>(std::llround(epsilon), 1);
  draft.formula = {.core_bounds = {std::ldexp(std::sqrt(channels), kNormalizedBits)},
                   .scales = times(parameters_of(node, 1, token, 1), std::ldexp(1.0, -kNormalizedBits)),
                   .biases = parameters_of(node, 2, token, 0)};
  draft.reads_loose = false;
  builder.compute(node, std::move(draft));
}

}  // namespace

bool lower_normalization(const Node& node, RegionBuilder& builder) {
  const auto* softmax = node.as<ops::Softmax>();
  const auto* norm = node.as<ops::LayerNorm>();
  if (softmax != nullptr) lower_softmax(node, *softmax, builder);
  if (norm != nullptr) lower_layer_norm(node, *norm, builder);
  return softmax != nullptr || norm != nullptr;
}

}  // namespace edgewise::dataflow
