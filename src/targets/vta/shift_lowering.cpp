#include "targets/vta/shift_lowering.hpp"

#include <algorithm>
#include <numeric>

#include "ops/layers/shift_layer.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/pool.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/placement.hpp"
#include "quant/qdq.hpp"
#include "quant/weighted_sum.hpp"
#include "rewrite/rules/operands.hpp"
#include "targets/common/host.hpp"
#include "targets/common/walk.hpp"
#include "targets/vta/image_view.hpp"
#include "targets/vta/rescaling.hpp"
#include "targets/vta/tiling.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::vta {
namespace {

using ops::ShiftLayer;
using rules::BinaryKind;

bool has_known_sizes(const Node& node) {
  const auto is_filled = [](const Value* value) { return value->type().is_static() && product(*value->shape()) != 0; };
  return is_filled(node.input(0)) && is_filled(node.input(1)) && is_filled(node.output());
}

bool is_flat_or_planar(const Node& node) {
  const Shape* weights = node.input(1)->shape();
  return !node.op().is<ops::Conv>() || weights == nullptr || weights->size() <= 4;
}

bool has_one_matrix(const Node& node) {
  if (const auto* gemm = node.as<ops::Gemm>()) return !gemm->trans_a;
  const auto rank_of = [](const Value* value) { return value->shape() != nullptr ? value->shape()->size() : 2; };
  return !node.op().is<ops::MatMul>() || (rank_of(node.input(0)) >= 2 && rank_of(node.input(1)) == 2);
}

constexpr std::array<Constraint, 3> kConstraints = {{
    {"known-sizes", "VTA takes only tensors of known size that are not empty", has_known_sizes},
    {"two-axes", "VTA convolves along one axis or two", is_flat_or_planar},
    {"one-matrix", "VTA multiplies untransposed rows by one matrix of weights", has_one_matrix},
}};

constexpr std::string_view kNotSymmetric = "VTA takes only stored weights, and only signed codes with no zero point";
constexpr std::string_view kTooLarge = "a tensor passes 32 MB, or one row of a filter does not fit VTA's buffers";

bool is_symmetric(const Grid& grid) { return grid.dtype == DType::kInt8 && grid.zero_point == 0; }

bool is_device_code(const Value& value) {
  const std::optional<Coded> coded = as_coded(&value);
  return coded && is_symmetric(coded->grid);
}

/// Empty for an integer layer that the device can take, if it has room.
std::string_view obstacle_of(const Node& layer) {
  for (const std::span<const Constraint> constraints : {host_constraints(), layer_constraints()}) {
    for (const Constraint& constraint : constraints) {
      if (!constraint.holds(layer)) return constraint.sentence;
    }
  }
  const std::optional<CodedWeights> weights = coded_weights(layer);
  const bool are_plain = weights && weights->codes->constant() != nullptr && !weights->zero_points &&
                         weights->codes->dtype() != DType::kUint8;
  return are_plain && is_device_code(*layer.input(0)) ? "" : kNotSymmetric;
}

bool comes_from_device(const Value* codes) {
  while (codes->producer() != nullptr && is_transparent(*codes->producer())) {
    codes = codes->producer()->input(0);
  }
  return produced_by<ShiftLayer>(codes) != nullptr;
}

/// A window along one axis, as one along a row of an image.
ops::Window along_row(ops::Window window) {
  for (Extents* sizes : {&window.kernel_shape, &window.strides, &window.dilations}) {
    if (!sizes->empty()) sizes->insert(sizes->begin(), 1);
  }
  if (!window.pads.empty()) window.pads = {0, window.pads[0], 0, window.pads[1]};
  return window;
}

/// A term as the device convolves it.
struct Convolution {
  ShiftLayer op;
  ScaledTerm scaled;
};

Convolution convolution_of(const SumTerm& term, double output_scale) {
  const int64_t channels = std::ssize(term.factors);
  Convolution result{{.group = channels}, {broadcast_to(Tensor::scalar<int8_t>(1), {channels, 1, 1, 1})}};
  std::vector<float> scales = {1};
  if (term.layer != nullptr) {
    const CodedWeights weights = *coded_weights(*term.layer);
    Tensor codes = weights.codes->constant()->cast(DType::kInt8);
    if (output_channel_axis(*term.layer) != 0) codes = transposed(codes, {1, 0});
    Extents extents = codes.extents();
    extents.insert(extents.begin() + 2, 4 - extents.size(), 1);
    const ops::Conv conv = term.layer->op().is<ops::Conv>() ? *term.layer->as<ops::Conv>() : ops::Conv();
    result = {{codes.rank() == 3 ? along_row(conv.window) : conv.window, conv.group}, {codes.reshaped(extents)}};
    scales = weights.scales;
  }
  if (term.pool) {
    result.op.window = *term.pool;
    result.op.pools = true;
    result.scaled.taps = count_elements(term.pool->kernel_shape);
  }
  const double input_scale = as_coded(term.input)->grid.scale;
  for (size_t channel = 0; channel < term.factors.size(); ++channel) {
    result.scaled.multipliers.push_back(term.factors[channel] * input_scale * scales[channel % scales.size()] /
                                        output_scale);
  }
  return result;
}

Tensor bounds_as_codes(std::span<const double> bounds, double scale) {
  std::vector<int32_t> codes;
  for (const double bound : bounds) {
    codes.push_back(static_cast<int32_t>(round_and_saturate(bound / scale, 0, range_of(DType::kInt8))));
  }
  return Tensor::list(codes);
}

/// Users know a layer by its largest convolution.
Provenance sources_of(const WeightedSum& sum, const Node& last) {
  const auto size_of = [](const SumTerm& term) {
    return term.layer != nullptr ? product(*term.layer->input(1)->shape()).value() : 0;
  };
  const Node* largest = std::ranges::max(sum.terms, {}, size_of).layer;
  Provenance sources = largest != nullptr ? largest->sources() : Provenance();
  sources.add(last.sources());
  return sources;
}

class Lowerer {
 public:
  Lowerer(const Config& config, Graph& graph, LoweringReport& report)
      : config_(config), graph_(graph), report_(report) {}

  void run() {
    for_each_surviving_node(graph_, [&](const Node& node) {
      if (node.op().is<ops::Quantize>()) {
        lower_to_codes(node);
      } else if (node.op().is<ops::GlobalPool>()) {
        spell_global_maximum(node);
      }
    });
    for_each_surviving_node(graph_, [&](const Node& node) {
      if (output_channel_axis(node) && as_coded(node.input(0)) && coded_weights(node)) lower_to_sums(node);
    });
  }

 private:
  Value* image_of(const SumTerm& term, size_t axis, Patch& patch) const {
    return to_image(patch, as_coded(term.input)->codes, axis, config_.batch());
  }

  static bool is_worthwhile(const WeightedSum& sum) {
    const auto can_run = [](const SumTerm& term) { return term.layer == nullptr || obstacle_of(*term.layer).empty(); };
    const auto gains = [](const SumTerm& term) {
      return (term.layer != nullptr && !is_channel_scale(*term.layer)) ||
             comes_from_device(as_coded(term.input)->codes);
    };
    return std::ranges::all_of(sum.terms, can_run) && std::ranges::any_of(sum.terms, gains);
  }

  void lower_to_codes(const Node& quantize) {
    const std::optional<Grid> grid = grid_of(&quantize);
    const std::optional<WeightedSum> sum =
        grid && is_symmetric(*grid) ? sum_behind(*quantize.input(0), &is_device_code) : std::nullopt;
    if (!sum || !is_worthwhile(*sum) || (sum->axis == 1 && quantize.output()->shape()->size() > 4)) return;
    std::vector<ShiftLayer> layers;
    std::vector<ScaledTerm> scaled;
    for (const SumTerm& term : sum->terms) {
      Convolution convolution = convolution_of(term, grid->scale);
      layers.push_back(convolution.op);
      scaled.push_back(std::move(convolution.scaled));
    }
    std::vector<double> offsets = sum->offsets;
    std::ranges::for_each(offsets, [&](double& offset) { offset /= grid->scale; });
    const std::optional<ShiftedSum> shifted = fold_into_shifts(scaled, offsets);
    if (!shifted) return;

    // The finest term goes first. Shifting the total down to the next one's scale loses nothing that the end would
    // keep.
    std::vector<size_t> order(layers.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t term) { return shifted->terms[term].shift; });
    Patch patch(graph_, &quantize);
    Value* total = patch.constant(Tensor::list(shifted->bias));
    for (size_t turn = 0; turn < order.size(); ++turn) {
      const size_t term = order[turn];
      std::vector<Value*> inputs = {image_of(sum->terms[term], sum->axis, patch),
                                    patch.constant(shifted->terms[term].weights), total};
      layers[term].shift = shifted->terms[term].shift;
      if (turn + 1 < order.size()) {
        layers[term].shift -= shifted->terms[order[turn + 1]].shift;
      } else {
        layers[term].output_dtype = DType::kInt8;
        inputs.push_back(patch.constant(bounds_as_codes(sum->lows, grid->scale)));
        inputs.push_back(patch.constant(bounds_as_codes(sum->highs, grid->scale)));
      }
      total = patch.add_node({layers[term], inputs, 1, {}, sources_of(*sum, quantize)})->output();
    }
    if (!fits_device(config_, layer_of(*total->producer()))) return;
    note_rounding(*sum, *shifted);
    patch.replace(quantize.output(), from_image(patch, total, *quantize.output(), sum->axis));
    patch.commit();
  }

  void note_rounding(const WeightedSum& sum, const ShiftedSum& shifted) {
    for (size_t term = 0; term < sum.terms.size(); ++term) {
      const Node* layer = sum.terms[term].layer;
      if (layer != nullptr && !shifted.terms[term].is_exact) report_.rounded_again.push_back(layer_name(*layer));
    }
  }

  void spell_global_maximum(const Node& pool) {
    const bool takes_maximum = pool.as<ops::GlobalPool>()->kind == ops::PoolKind::kMax;
    const Value* codes = pool.input(0);
    if (!takes_maximum || codes->dtype() != DType::kInt8 || !comes_from_device(codes) || !codes->type().is_static()) {
      return;
    }
    const Extents extents = extents_of(*codes->shape());
    Patch patch(graph_, &pool);
    const ops::Window window{.kernel_shape = {extents.begin() + 2, extents.end()}};
    patch.replace(pool.output(), patch.add(ops::Pool{.window = window}, {pool.input(0)}));
    patch.commit();
  }

  void lower_to_sums(const Node& layer) {
    if (is_channel_scale(layer)) return;  // the host has that done before it could unpack the sums
    if (const std::string_view obstacle = obstacle_of(layer); !obstacle.empty()) {
      return report_.on_host[obstacle].push_back(layer_name(layer));
    }
    const WeightedSum products = products_of(layer);
    Convolution convolution = convolution_of(products.terms.front(), 1);
    convolution.op.output_dtype = DType::kFloat32;
    Patch patch(graph_, &layer);
    Value* sums = patch.add(convolution.op, {image_of(products.terms.front(), products.axis, patch),
                                             patch.constant(convolution.scaled.weights)});
    if (!fits_device(config_, layer_of(*sums->producer()))) {
      return report_.on_host[kTooLarge].push_back(layer_name(layer));
    }

    Shape by_channel(layer.output()->shape()->size() - products.axis, 1);
    by_channel.front() = std::ssize(products.offsets);
    const Tensor scales = Tensor::from_doubles(DType::kFloat32, extents_of(by_channel), convolution.scaled.multipliers);
    Value* result = patch.add(ops::Binary{BinaryKind::kMul},
                              {from_image(patch, sums, *layer.output(), products.axis), patch.constant(scales)});
    if (Value* bias = bias_of(layer, by_channel, patch)) {
      result = patch.add(ops::Binary{BinaryKind::kAdd}, {result, bias});
    }
    patch.replace(layer.output(), result);
    patch.commit();
  }

  /// As it is added. Null where there is none.
  static Value* bias_of(const Node& layer, const Shape& by_channel, Patch& patch) {
    const auto* gemm = layer.as<ops::Gemm>();
    if (layer.input(2) == nullptr || (gemm != nullptr && gemm->beta == 0)) return nullptr;
    const std::optional<Tensor> stored = constant_content(layer.input(2));
    Value* bias = stored ? patch.constant(*stored) : layer.input(2);
    if (gemm == nullptr) return rules::reshaped(patch, bias, by_channel);
    if (gemm->beta == 1) return bias;
    return patch.add(ops::Binary{BinaryKind::kMul}, {bias, patch.constant(Tensor::scalar(gemm->beta))});
  }

  const Config& config_;
  Graph& graph_;
  LoweringReport& report_;
};

}  // namespace

std::span<const Constraint> layer_constraints() { return kConstraints; }

void lower_to_shift_layers(const Config& config, Graph& graph, LoweringReport& report) {
  Lowerer(config, graph, report).run();
}

}  // namespace edgewise::vta
