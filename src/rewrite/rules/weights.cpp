// Scales and shifts by constants move into the weights and the bias of the layer beside them.

#include <algorithm>

#include "ops/movement/gather.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/normalization.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise::rules {
namespace {

constexpr size_t kChannelAxis = 1;

Outcome not_finite() { return Outcome::declined("the folded constants would not be finite"); }

/// The channels of a float result of Conv, ConvTranspose or Gemm that only one node reads.
std::optional<int64_t> channels_of_layer(const Value* value) {
  const Node* layer = private_producer(value);
  if (layer == nullptr || value->shape() == nullptr || !is_float(value->dtype())) return std::nullopt;
  const Op& op = layer->op();
  if (!op.is<ops::Conv>() && !op.is<ops::ConvTranspose>() && !op.is<ops::Gemm>()) return std::nullopt;
  const Dim& channels = (*value->shape())[kChannelAxis];
  if (!channels.is_static() || channels.value() < 1 || channels.value() > kMostUnbackedElements) return std::nullopt;
  return channels.value();
}

/// Whether a constant that broadcasts against `rank` axes varies along the channels at most, and enlarges nothing.
bool is_per_channel(const Extents& extents, size_t rank, int64_t channels) {
  if (extents.size() > rank) return false;
  for (size_t i = 0; i < extents.size(); ++i) {
    const bool is_channel_axis = i + rank - extents.size() == kChannelAxis;
    if (extents[i] != 1 && !(is_channel_axis && extents[i] == channels)) return false;
  }
  return true;
}

/// `numbers` has one entry, or one for each channel.
std::vector<double> for_each_channel(const std::vector<double>& numbers, int64_t channels) {
  return numbers.size() == 1 ? std::vector<double>(channels, numbers.front()) : numbers;
}

/// The output channel that the weights at one position of their first two axes contribute to.
int64_t channel_of(const Node& layer, const Extents& extents, int64_t row, int64_t column) {
  if (const auto* gemm = layer.as<ops::Gemm>()) return gemm->trans_b ? row : column;
  if (const auto* transpose = layer.as<ops::ConvTranspose>()) {
    return row / (extents[0] / transpose->group) * extents[1] + column;
  }
  return row;
}

Tensor scaled_weights(const Node& layer, const std::vector<double>& scale) {
  const Tensor& weights = *layer.constant_input(1);
  const Extents& extents = weights.extents();
  const int64_t taps = count_elements(std::span(extents).subspan(2));
  return scaled(weights, taps,
                [&](int64_t run) { return scale[channel_of(layer, extents, run / extents[1], run % extents[1])]; });
}

/// What the layer adds to each channel. Nothing where that is computed, or varies from row to row.
std::optional<std::vector<double>> bias_of(const Node& layer, int64_t channels) {
  if (layer.input(2) == nullptr) return std::vector<double>(channels, 0);
  const Tensor* bias = layer.constant_input(2);
  if (bias == nullptr || !is_per_channel(bias->extents(), 2, channels)) return std::nullopt;
  return for_each_channel(bias->to_doubles(), channels);
}

/// Replaces `node`, which computes `scale * result + shift` for each channel of the result of `layer`.
Outcome fold_into_layer(const Node& node, const Node& layer, const std::vector<double>& scale,
                        const std::vector<double>& shift, Patch& patch) {
  const int64_t channels = std::ssize(scale);
  std::optional<std::vector<double>> bias = bias_of(layer, channels);
  if (!bias) return Outcome::declined("the bias is not a float constant for each channel");
  std::vector<Value*> inputs = {layer.input(0), layer.input(1)};

  if (std::any_of(scale.begin(), scale.end(), [](double factor) { return factor != 1; })) {
    if (layer.constant_input(1) == nullptr) return Outcome::declined("the weights are quantized or computed");
    const Tensor weights = scaled_weights(layer, scale);
    if (!is_finite(weights)) return not_finite();
    inputs[1] = patch.constant(weights, layer.input(1)->name());
  }

  const auto* gemm = layer.as<ops::Gemm>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    (*bias)[channel] = (*bias)[channel] * (gemm != nullptr ? gemm->beta : 1) * scale[channel] + shift[channel];
  }
  const Tensor new_bias = Tensor::from_doubles(layer.output()->dtype(), {channels}, *bias);
  if (!is_finite(new_bias)) return not_finite();
  if (layer.input(2) != nullptr || !is_all(new_bias, 0)) {
    inputs.push_back(patch.constant(new_bias, layer.input(2) != nullptr ? layer.input(2)->name() : ""));
  }
  const Op op = gemm != nullptr ? Op(ops::Gemm{gemm->alpha, 1, gemm->trans_a, gemm->trans_b}) : layer.op();
  return replace_by(node, patch.add(op, inputs), patch);
}

Outcome batch_norm_into_weights(const Node& node, Patch& patch) {
  if (!node.op().is<ops::BatchNorm>() || node.outputs().size() != 1) return Outcome::no_match();
  const std::optional<int64_t> channels = channels_of_layer(node.input(0));
  const std::optional<AffineStep> step = channels ? as_batch_norm_step(node) : std::nullopt;
  if (!step || std::ssize(step->scale) != *channels) return Outcome::no_match();
  return fold_into_layer(node, *step->x->producer(), step->scale, step->shift, patch);
}

Outcome arithmetic_into_weights(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Binary>()) return Outcome::no_match();
  const Value* result = node.input(node.constant_input(0) != nullptr ? 1 : 0);
  const std::optional<int64_t> channels = channels_of_layer(result);
  const std::optional<AffineStep> step = channels ? as_affine_step(&node) : std::nullopt;
  if (!step || !is_per_channel(step->extents, result->shape()->size(), *channels)) return Outcome::no_match();
  return fold_into_layer(node, *result->producer(), for_each_channel(step->scale, *channels),
                         for_each_channel(step->shift, *channels), patch);
}

/// One factor for all channels. A factor for each would change which inputs share a quantization range.
Outcome input_scale_into_conv(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Conv>() || node.constant_input(1) == nullptr) return Outcome::no_match();
  const std::optional<AffineStep> step = as_scalar_step(private_producer(node.input(0)));
  // A shift would have to reach the padding too, and small floats have no range to spare.
  if (!step || step->shift.front() != 0 || is_small_float(node.output()->dtype())) return Outcome::no_match();
  const Tensor weights = scaled(*node.constant_input(1), step->scale.front());
  if (!is_finite(weights)) return not_finite();
  Value* new_weights = patch.constant(weights, node.input(1)->name());
  return replace_by(node, patch.add(node.op(), {step->x, new_weights, node.input(2)}), patch);
}

/// As from RGB to BGR.
Outcome channel_order_into_conv(const Node& node, Patch& patch) {
  const bool is_plain =
      node.op().is<ops::Conv>() && node.as<ops::Conv>()->group == 1 && node.constant_input(1) != nullptr;
  if (!is_plain) return Outcome::no_match();
  const std::optional<Permutation> layout = permutation_of(private_producer(node.input(0)));
  const Node* gather = privately_produced_by<ops::Gather>(layout ? node.input(0)->producer()->input(0) : node.input(0));
  const Tensor* indices = gather != nullptr ? gather->constant_input(1) : nullptr;
  if (indices == nullptr || indices->rank() != 1 || !same_shape(gather->input(0), gather->output())) {
    return Outcome::no_match();
  }
  const size_t axis = normalize_axis(gather->as<ops::Gather>()->axis, gather->output()->shape()->size());
  const size_t channel_axis = layout ? (*layout)[kChannelAxis] : kChannelAxis;
  const Permutation order = indices->to_integers();
  if (axis != channel_axis || !is_permutation(order)) return Outcome::no_match();
  Value* weights =
      patch.constant(ops::gathered(*node.constant_input(1), kChannelAxis, inverse(order)), node.input(1)->name());
  Value* data = layout ? transposed(patch, gather->input(0), *layout) : gather->input(0);
  return replace_by(node, patch.add(node.op(), {data, weights, node.input(2)}), patch);
}

/// How many nodes a factor may rise through in search of weights.
constexpr int kMostFactorLevels = 8;

/// Null unless `value` is a constant that nothing else reads, so that the model does not grow.
Value* scaled_constant(const Value* value, double factor, Patch& patch) {
  if (value->constant() == nullptr || value->uses().size() != 1) return nullptr;
  const Tensor result = scaled(*value->constant(), factor);
  return is_finite(result) ? patch.constant(result, value->name()) : nullptr;
}

/// `value` times `factor`, by a copy of the nodes that compute it from other constants. Null where there are none.
Value* scaled_at_source(const Value* value, double factor, int levels, Patch& patch) {
  const Node* node = levels > 0 && value->uses().size() == 1 ? value->producer() : nullptr;
  if (node == nullptr) return scaled_constant(value, factor, patch);
  std::vector<Value*> inputs = node->inputs();
  const auto scale_input = [&](size_t index) {
    Value* result = scaled_at_source(inputs[index], factor, levels - 1, patch);
    if (result != nullptr) inputs[index] = result;
    return result != nullptr;
  };
  bool is_scaled = false;
  if (node->op().is<ops::MatMul>()) {
    is_scaled = scale_input(1) || scale_input(0);
  } else if (node->op().is<ops::Gemm>() || node->op().is<ops::Conv>()) {
    is_scaled = scale_input(1) && (node->input(2) == nullptr || scale_input(2));
  } else if (is_kind(node, BinaryKind::kAdd)) {
    const bool adds_bias = node->constant_input(0) != nullptr || node->constant_input(1) != nullptr;
    is_scaled = adds_bias && scale_input(0) && scale_input(1);
  } else if (is_reshaping(node) || node->op().is<ops::Transpose>()) {
    is_scaled = scale_input(0);
  }
  return is_scaled ? patch.add_copy_of(*node, inputs)->output() : nullptr;
}

/// Attention scales its scores, or its queries and keys, several nodes after the weights that could do it.
Outcome factor_into_distant_weights(const Node& node, Patch& patch) {
  const std::optional<AffineStep> step = as_scalar_step(&node);
  if (!step || step->shift.front() != 0 || is_small_float(node.output()->dtype())) return Outcome::no_match();
  Value* result = scaled_at_source(step->x, step->scale.front(), kMostFactorLevels, patch);
  return result != nullptr ? replace_by(node, result, patch) : Outcome::no_match();
}

bool has_rank(const Value* value, size_t rank) { return value->shape() != nullptr && value->shape()->size() == rank; }

Outcome matmul_add_to_gemm(const Node& node, Patch& patch) {
  if (!is_kind(&node, BinaryKind::kAdd) || !is_float(node.output()->dtype())) return Outcome::no_match();
  for (const size_t side : {0, 1}) {
    const Node* matmul = privately_produced_by<ops::MatMul>(node.input(side));
    if (matmul == nullptr || !has_rank(matmul->input(0), 2) || !has_rank(matmul->input(1), 2)) continue;
    // A computed matrix is a residual, not a bias, and is quantized as an activation.
    Value* bias = node.input(1 - side);
    const bool is_bias = bias->constant() != nullptr || has_rank(bias, 1);
    if (!is_bias || !same_shape(matmul->output(), node.output())) continue;
    return replace_by(node, patch.add(ops::Gemm{}, {matmul->input(0), matmul->input(1), bias}), patch);
  }
  return Outcome::no_match();
}

Outcome gemm_factors_into_constants(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Gemm>() || !is_float(node.output()->dtype())) return Outcome::no_match();
  for (const size_t index : {1, 2}) {
    ops::Gemm gemm = *node.as<ops::Gemm>();
    float& factor = index == 1 ? gemm.alpha : gemm.beta;
    if (factor == 1 || node.constant_input(index) == nullptr) continue;
    const Tensor constant = scaled(*node.constant_input(index), factor);
    if (!is_finite(constant)) return not_finite();
    factor = 1;
    std::vector<Value*> inputs = node.inputs();
    inputs[index] = patch.constant(constant, inputs[index]->name());
    return replace_by(node, patch.add(gemm, inputs), patch);
  }
  return Outcome::no_match();
}

/// Exporters of Caffe models write their residuals and biases so.
Outcome sum_to_add(const Node& node, Patch& patch) {
  if (!is_kind(&node, BinaryKind::kSum)) return Outcome::no_match();
  return replace_by(node, patch.add(ops::Binary{BinaryKind::kAdd}, node.inputs()), patch);
}

}  // namespace

Rules weight_rules() {
  return {
      {"sum-to-add", Exactness::kBitExact, sum_to_add},
      {"batch-norm-into-weights", Exactness::kReassociating, batch_norm_into_weights},
      {"arithmetic-into-weights", Exactness::kReassociating, arithmetic_into_weights},
      {"input-scale-into-conv", Exactness::kReassociating, input_scale_into_conv},
      {"channel-order-into-conv", Exactness::kReassociating, channel_order_into_conv},
      {"factor-into-distant-weights", Exactness::kReassociating, factor_into_distant_weights},
      {"matmul-add-to-gemm", Exactness::kReassociating, matmul_add_to_gemm},
      {"gemm-factors-into-constants", Exactness::kReassociating, gemm_factors_into_constants},
  };
}

}  // namespace edgewise::rules
