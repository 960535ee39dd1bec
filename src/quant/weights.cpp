#include "quant/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/compensation.hpp"
#include "quant/moment_gatherer.hpp"
#include "quant/qdq.hpp"
#include "quant/weight_scales.hpp"
#include "quant/weighted_sum.hpp"
#include "rewrite/rules/operands.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise {
namespace {

/// A way to change a sum of rounding errors by one step.
struct Move {
  float error;  // what it reduces by one
  size_t index;
};

/// Makes the moves with the largest errors in the direction of `total`, until that is at most half a step.
void cancel_error(float total, std::vector<Move>& moves, int largest_code, std::span<int8_t> codes) {
  const int direction = total > 0 ? 1 : -1;
  const auto sign = static_cast<float>(direction);
  std::erase_if(moves, [&](const Move& move) {
    return move.error * sign <= 0 || std::abs(codes[move.index] - direction) > largest_code;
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

struct RoundedRows {
  Tensor codes;
  std::vector<double> mean_errors;  // for each row, in units of its scale; empty where they are unknown
};

RoundedRows round_rows(const WeightProblem& problem, const WeightScales& chosen, bool bias_takes_mean,
                       int largest_code) {
  const Tensor& rows = problem.rows;
  const int64_t taps = problem.layer.op().is<ops::Conv>() ? count_elements(std::span(rows.extents()).subspan(2)) : 1;
  TensorDraft draft(DType::kInt8, rows.extents());
  const std::span<int8_t> codes = draft.values<int8_t>();
  const size_t length = rows.count() / chosen.scales.size();
  std::vector<float> steps = rows.to_floats();
  for (size_t channel = 0; channel < chosen.scales.size(); ++channel) {
    const std::span<float> row = std::span(steps).subspan(channel * length, length);
    std::transform(row.begin(), row.end(), row.begin(), [&](float weight) { return weight / chosen.scales[channel]; });
    if (problem.moments == nullptr) round_weights(row, taps, largest_code, codes.subspan(channel * length, length));
  }
  if (problem.moments != nullptr) {
    round_with_compensation(steps, *problem.moments, bias_takes_mean, largest_code, codes);
  }
  for (size_t first = 0; chosen.bounds && first < steps.size(); first += length) {
    chosen.bounds->enforce(std::span(steps).subspan(first, length), codes.subspan(first, length));
  }
  return {draft.finish(),
          problem.moments != nullptr ? mean_errors(steps, codes, *problem.moments) : std::vector<double>()};
}

/// Whether the node has a bias that it adds as it is, or could be given one.
bool can_correct_bias(const Node& node, const Tensor* bias) {
  const auto* gemm = node.as<ops::Gemm>();
  const bool adds_plainly = node.op().is<ops::Conv>() || (gemm != nullptr && gemm->alpha == 1 && gemm->beta == 1);
  return adds_plainly && (bias != nullptr || node.input(2) == nullptr);
}

const InputMoments* moments_of(const Node& node, const LayerMoments& layers) {
  const auto found = layers.find(node.output()->name());
  if (found == layers.end()) return nullptr;
  const InputMoments& moments = found->second;
  const int64_t groups = node.op().is<ops::Conv>() ? node.as<ops::Conv>()->group : 1;
  if (!MomentGatherer::suits(node) || products_per_sum(node) != moments.inputs_per_group ||
      std::ssize(moments.means) != groups * moments.inputs_per_group) {
    fail("the plan's moments do not fit {}; was it made for another model?", node.describe());
  }
  return &moments;
}

Value* add_dequantized(Patch& patch, const std::string& name, const Tensor& codes, std::vector<float> scales,
                       size_t axis, const Scheme& scheme) {
  const Tensor scale = scheme.per_channel_weights ? Tensor::list(scales) : Tensor::scalar(scales.front());
  const ops::Dequantize dequantize{.axis = scheme.per_channel_weights ? static_cast<int64_t>(axis) : 1};
  return patch.add(dequantize, {patch.constant(codes, name + "_quantized"), patch.constant(scale, name + "_scale"),
                                patch.constant(Tensor::zeros(codes.dtype(), scale.extents()), name + "_zero_point")});
}

/// By the id of each layer whose sums become codes within the accumulators: see WeightProblem.
std::map<size_t, std::vector<double>> find_sums_per_code(const Graph& graph) {
  const auto is_coded = [](const Value& value) { return inherited_grid(&value).has_value(); };
  std::map<size_t, std::vector<double>> found;
  for (const Node* node : graph.sorted_nodes()) {
    const std::optional<Grid> grid = node->op().is<ops::Quantize>() ? grid_of(node) : std::nullopt;
    const std::optional<WeightedSum> sum = grid ? sum_behind(*node->input(0), is_coded) : std::nullopt;
    if (!sum) continue;
    for (const SumTerm& term : sum->terms) {
      if (term.layer == nullptr) continue;
      std::vector<double>& steps = found[term.layer->id()] = {};
      for (const double factor : term.factors) {
        // A channel that is multiplied by zero may take any scale.
        constexpr double kLeastFactor = 1e-15;
        steps.push_back(grid->scale / std::max(std::fabs(factor), kLeastFactor));
      }
    }
  }
  return found;
}

void quantize_layer(Graph& graph, Node& node, float input_scale, const InputMoments* moments,
                    std::span<const double> sums_per_code, Scheme scheme) {
  const Tensor& weights = *node.constant_input(1);
  const size_t axis = *output_channel_axis(node);
  Permutation channels_first(weights.rank());
  std::iota(channels_first.begin(), channels_first.end(), 0);
  std::swap(channels_first[0], channels_first[axis]);
  const Tensor rows = transposed(weights, channels_first);
  const Tensor* bias = bias_of(node, rows.extents()[0]);
  const Tensor zeros = Tensor::zeros(DType::kFloat32, {rows.extents()[0]});
  bool corrects_bias = moments != nullptr && can_correct_bias(node, bias);
  if (corrects_bias && bias == nullptr) bias = &zeros;
  // ONNX Runtime takes one scale only for a batch of matrices.
  if (!node.op().is<ops::Conv>() && weights.rank() > 2) scheme.per_channel_weights = false;
  if (!sums_per_code.empty()) scheme.per_channel_weights = true;

  Patch patch(graph, &node);
  WeightProblem problem{node, rows, input_scale, moments, bias, sums_per_code};
  WeightScales chosen = choose_scales(problem, scheme);
  // A bias whose own scale would overflow or vanish stays in float.
  const auto suits_bias = [&](float scale) { return std::isnormal(scale * input_scale); };
  if (bias != nullptr && !std::ranges::all_of(chosen.scales, suits_bias)) {
    problem.bias = bias = nullptr;
    corrects_bias = false;
    chosen = choose_scales(problem, scheme);
  }
  const RoundedRows rounded = round_rows(problem, chosen, corrects_bias, scheme.largest_weight_code());
  std::vector<float>& scales = chosen.scales;
  const Tensor codes = transposed(rounded.codes, channels_first).cast(scheme.weight_dtype);
  std::vector<Value*> inputs = node.inputs();
  inputs[1] = add_dequantized(patch, node.input(1)->name(), codes, scales, axis, scheme);
  if (bias != nullptr) {
    std::vector<int64_t> bias_codes;
    for (size_t channel = 0; channel < scales.size(); ++channel) {
      const double excess = corrects_bias ? rounded.mean_errors[channel] * scales[channel] : 0;
      scales[channel] *= input_scale;
      const double steps = (bias->values<float>()[channel] - excess) / scales[channel];
      bias_codes.push_back(round_and_saturate(steps, 0, range_of(DType::kInt32)));
    }
    const Tensor tensor = Tensor::from_integers(DType::kInt32, bias->extents(), bias_codes);
    const std::string name = node.input(2) != nullptr ? node.input(2)->name() : node.input(1)->name() + "_bias";
    inputs.resize(3);
    inputs[2] = add_dequantized(patch, name, tensor, scales, 0, scheme);
  }
  patch.replace(node, *patch.add_copy_of(node, inputs));
  patch.commit();
}

}  // namespace

void round_weights(std::span<const float> weights, int64_t taps, int largest_code, std::span<int8_t> codes) {
  for (size_t i = 0; i < weights.size(); ++i) {
    codes[i] = static_cast<int8_t>(std::clamp<long>(std::lrint(weights[i]), -largest_code, largest_code));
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
    cancel_error(total, moves, largest_code, codes);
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
  cancel_error(total, moves, largest_code, codes);
}

bool has_float_weights(const Node& node) {
  const Tensor* weights = output_channel_axis(node) ? node.constant_input(1) : nullptr;
  return weights != nullptr && weights->dtype() == DType::kFloat32 && weights->count() > 0 &&
         rules::is_finite(*weights);
}

std::vector<std::string> quantize_weights(Graph& graph, const Scheme& scheme, LayerFilter accepts,
                                          const LayerMoments& moments) {
  std::vector<std::string> names;
  for_each_graph(graph, [&](Graph& part) {
    std::map<size_t, std::vector<double>> sums_per_code;
    if (scheme.only_shifts) sums_per_code = find_sums_per_code(part);
    for (Node* node : part.sorted_nodes()) {
      const std::optional<Grid> grid = output_channel_axis(*node) ? inherited_grid(node->input(0)) : std::nullopt;
      if (!grid || !has_float_weights(*node) || !accepts(*node)) continue;
      allow_interrupt();
      names.push_back(layer_name(*node));
      quantize_layer(part, *node, grid->scale, moments_of(*node, moments), sums_per_code[node->id()], scheme);
    }
  });
  return names;
}

}  // namespace edgewise
