#include "quant/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/nn/conv.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise {
namespace {

constexpr int kLargestCode = 127;

/// Leaves half of int32 for the sum of products, in runtimes that add the bias there.
constexpr double kLargestBiasCode = 1 << 30;

/// A way to change a sum of rounding errors by one step.
struct Move {
  float error;  // what it reduces by one
  size_t index;
};

/// Makes the moves with the largest errors in the direction of `total`, until that is at most half a step.
void cancel_error(float total, std::vector<Move>& moves, std::span<int8_t> codes) {
  const int direction = total > 0 ? 1 : -1;
  const auto sign = static_cast<float>(direction);
  std::erase_if(moves, [&](const Move& move) {
    return move.error * sign <= 0 || std::abs(codes[move.index] - direction) > kLargestCode;
  });
  const auto count = std::min<std::ptrdiff_t>(std::lrint(total * sign), std::ssize(moves));
  std::partial_sort(moves.begin(), moves.begin() + count, moves.end(), [&](const Move& a, const Move& b) {
    return a.error != b.error ? a.error * sign > b.error * sign : a.index < b.index;
  });
  for (const Move& move : std::span(moves).first(count)) {
    codes[move.index] = static_cast<int8_t>(codes[move.index] - direction);
  }
}

float error_sum(std::span<const float> weights, std::span<const int8_t> codes) {
  double total = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    total += static_cast<float>(codes[i]) - weights[i];
  }
  return static_cast<float>(total);
}

/// The bias of a node, if it is one finite constant for each output channel.
const Tensor* bias_of(const Node& node, int64_t channels) {
  const Tensor* bias = node.constant_input(2);
  const bool fits = bias != nullptr && bias->extents() == Extents{channels};
  return fits && rules::is_finite(*bias) ? bias : nullptr;
}

std::vector<float> choose_scales(const Tensor& rows, const Tensor* bias, float input_scale, const Scheme& scheme) {
  constexpr double kSmallestScale = 1e-20;
  std::vector<float> scales;
  for (int64_t channel = 0; channel < rows.extents()[0]; ++channel) {
    float largest = 0;
    const Tensor row = rows.rows(channel, channel + 1);
    for (const float weight : row.values<float>()) {
      largest = std::max(largest, std::fabs(weight));
    }
    // Weights near zero must not push the bias out of range. They barely matter beside it, so they give way.
    const double bias_needs =
        bias != nullptr ? std::fabs(bias->values<float>()[channel]) / (input_scale * kLargestBiasCode) : 0;
    scales.push_back(
        static_cast<float>(std::max({static_cast<double>(largest) / kLargestCode, bias_needs, kSmallestScale})));
  }
  if (!scheme.per_channel_weights) scales.assign(scales.size(), *std::max_element(scales.begin(), scales.end()));
  return scales;
}

Tensor round_rows(const Tensor& rows, std::span<const float> scales, int64_t taps) {
  TensorDraft codes(DType::kInt8, rows.extents());
  const size_t length = rows.count() / scales.size();
  std::vector<float> steps(length);
  for (size_t channel = 0; channel < scales.size(); ++channel) {
    const std::span<const float> row = rows.values<float>().subspan(channel * length, length);
    std::transform(row.begin(), row.end(), steps.begin(), [&](float weight) { return weight / scales[channel]; });
    round_weights(steps, taps, codes.values<int8_t>().subspan(channel * length, length));
  }
  return codes.finish();
}

Value* add_dequantized(Patch& patch, const Value& original, const Tensor& codes, std::vector<float> scales, size_t axis,
                       const Scheme& scheme) {
  const Tensor scale = scheme.per_channel_weights ? Tensor::list(scales) : Tensor::scalar(scales.front());
  const ops::Dequantize dequantize{.axis = scheme.per_channel_weights ? static_cast<int64_t>(axis) : 1};
  return patch.add(
      dequantize,
      {patch.constant(codes, original.name() + "_quantized"), patch.constant(scale, original.name() + "_scale"),
       patch.constant(Tensor::zeros(codes.dtype(), scale.extents()), original.name() + "_zero_point")});
}

void quantize_layer(Graph& graph, Node& node, float input_scale, const Scheme& scheme) {
  const Tensor& weights = *node.constant_input(1);
  const size_t axis = *output_channel_axis(node);
  Permutation channels_first(weights.rank());
  std::iota(channels_first.begin(), channels_first.end(), 0);
  std::swap(channels_first[0], channels_first[axis]);
  const Tensor rows = transposed(weights, channels_first);
  const Tensor* bias = bias_of(node, rows.extents()[0]);
  const int64_t taps = node.op().is<ops::Conv>() ? count_elements(std::span(weights.extents()).subspan(2)) : 1;

  Patch patch(graph, &node);
  std::vector<float> scales = choose_scales(rows, bias, input_scale, scheme);
  // A bias whose own scale would overflow or vanish stays in float.
  const auto suits_bias = [&](float scale) { return std::isnormal(scale * input_scale); };
  if (bias != nullptr && !std::all_of(scales.begin(), scales.end(), suits_bias)) {
    bias = nullptr;
    scales = choose_scales(rows, bias, input_scale, scheme);
  }
  const Tensor codes = transposed(round_rows(rows, scales, taps), channels_first);
  patch.redirect({&node, 1}, add_dequantized(patch, *node.input(1), codes, scales, axis, scheme));
  if (bias != nullptr) {
    std::vector<int64_t> bias_codes;
    for (size_t channel = 0; channel < scales.size(); ++channel) {
      scales[channel] *= input_scale;
      const double steps = static_cast<double>(bias->values<float>()[channel]) / scales[channel];
      bias_codes.push_back(round_and_saturate(steps, 0, range_of(DType::kInt32)));
    }
    const Tensor tensor = Tensor::from_integers(DType::kInt32, bias->extents(), bias_codes);
    patch.redirect({&node, 2}, add_dequantized(patch, *node.input(2), tensor, scales, 0, scheme));
  }
  patch.commit();
}

}  // namespace

void round_weights(std::span<const float> weights, int64_t taps, std::span<int8_t> codes) {
  for (size_t i = 0; i < weights.size(); ++i) {
    codes[i] = static_cast<int8_t>(std::clamp<long>(std::lrint(weights[i]), -kLargestCode, kLargestCode));
  }
  std::vector<Move> moves;
  const auto error_at = [&](size_t i) { return static_cast<float>(codes[i]) - weights[i]; };
  for (size_t first = 0; taps > 1 && first < weights.size(); first += taps) {
    const float total = error_sum(weights.subspan(first, taps), codes.subspan(first, taps));
    if (std::fabs(total) <= 0.5F) continue;
    moves.clear();
    for (size_t i = first; i < first + taps; ++i) {
      moves.push_back({error_at(i), i});
    }
    cancel_error(total, moves, codes);
  }

  // Each run of taps offers one move: its weight that errs most in the direction of the total.
  const float total = error_sum(weights, codes);
  moves.clear();
  for (size_t first = 0; first < weights.size(); first += taps) {
    size_t best = first;
    for (size_t i = first + 1; i < first + taps; ++i) {
      if (error_at(i) * total > error_at(best) * total) best = i;
    }
    moves.push_back({error_sum(weights.subspan(first, taps), codes.subspan(first, taps)), best});
  }
  cancel_error(total, moves, codes);
}

bool has_float_weights(const Node& node) {
  const Tensor* weights = output_channel_axis(node) ? node.constant_input(1) : nullptr;
  return weights != nullptr && weights->dtype() == DType::kFloat32 && weights->count() > 0 &&
         rules::is_finite(*weights);
}

std::vector<std::string> quantize_weights(Graph& graph, const Scheme& scheme, LayerFilter accepts) {
  std::vector<std::string> names;
  for_each_graph(graph, [&](Graph& part) {
    for (Node* node : part.sorted_nodes()) {
      const std::optional<Grid> grid = output_channel_axis(*node) ? inherited_grid(node->input(0)) : std::nullopt;
      if (!grid || !has_float_weights(*node) || !accepts(*node)) continue;
      quantize_layer(part, *node, grid->scale, scheme);
      names.emplace_back(node->sources().name_or(node->op().name()));
    }
  });
  return names;
}

}  // namespace edgewise
