#include "targets/vta/layer.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "ops/layers/shift_layer.hpp"
#include "ops/nn/pool.hpp"
#include "rewrite/match.hpp"
#include "tensor/movement.hpp"

namespace edgewise::vta {
namespace {

using ops::ShiftLayer;

Term term_of(const Node& node, const ops::Window& window, const Tensor& weights, const Extents& kernel) {
  const ImageShape shape = image_shape_of(*node.input(0));
  const std::vector<ops::WindowAxis> axes = window.resolve(Extents{shape.height, shape.width}, kernel);
  return {.input = {shape}, .weights = weights, .y = axes[0], .x = axes[1]};
}

Term term_of(const Node& node, const ShiftLayer& layer) {
  const Tensor& weights = *node.constant_input(ShiftLayer::kFilters);
  const Extents kernel = layer.pools ? layer.window.kernel_shape : Extents{weights.extents()[2], weights.extents()[3]};
  Term term = term_of(node, layer.window, weights, kernel);
  term.groups = layer.group;
  term.shares_taps = layer.pools;
  term.shift = layer.shift;
  return term;
}

std::vector<int32_t> numbers_of(const Tensor* constant) {
  if (constant == nullptr) return {};
  return {constant->values<int32_t>().begin(), constant->values<int32_t>().end()};
}

/// As few as hold the sum for any input.
int64_t planes_for(const Tensor& weights) {
  uint64_t most = 0;
  for (int64_t output = 0; output < weights.extents()[0]; ++output) {
    const Tensor row = weights.rows(output, output + 1);
    uint64_t total = 0;
    for (const int8_t weight : row.values<int8_t>()) {
      total += std::abs(weight);
    }
    most = std::max(most, total * 128);
  }
  return std::min<int64_t>(ceil_divide(static_cast<int64_t>(std::bit_width(most)) + 1, 8), sizeof(int32_t));
}

bool is_pointwise(const ops::WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.input == axis.output;
}

}  // namespace

ImageShape image_shape_of(const Value& value) {
  const Extents extents = extents_of(*value.shape());
  return {extents.at(0), extents.at(1), extents.at(2), extents.at(3)};
}

bool ends_layer(const Node& node) {
  if (const auto* layer = node.as<ShiftLayer>()) return layer->output_dtype != DType::kInt32;
  const auto* pool = node.as<ops::Pool>();
  return pool != nullptr && pool->kind == ops::PoolKind::kMax && pool->channels_last && node.outputs().size() == 1 &&
         node.output()->dtype() == DType::kInt8 && node.output()->type().is_static() &&
         node.output()->shape()->size() == 4 && product(*node.output()->shape()) != 0;
}

std::vector<const Node*> chain_of(const Node& last) {
  std::vector<const Node*> chain = {&last};
  while (const Node* earlier = produced_by<ShiftLayer>(chain.front()->input(ShiftLayer::kAddend))) {
    chain.insert(chain.begin(), earlier);
  }
  return chain;
}

Layer layer_of(const Node& last) {
  Layer layer{.output = {image_shape_of(*last.output())}};
  if (const auto* pool = last.as<ops::Pool>()) {
    const int64_t channels = layer.output.shape.channels;
    const Tensor ones = broadcast_to(Tensor::scalar<int8_t>(1), {channels, 1, 1, 1});
    Term& term = layer.terms.emplace_back(term_of(last, pool->window, ones, pool->window.kernel_shape));
    term.groups = channels;
    term.shares_taps = layer.takes_maximum = true;
    return layer;
  }
  const std::vector<const Node*> chain = chain_of(last);
  for (const Node* node : chain) {
    layer.terms.push_back(term_of(*node, *node->as<ShiftLayer>()));
  }
  layer.bias = numbers_of(chain.front()->constant_input(ShiftLayer::kAddend));
  layer.lows = numbers_of(last.constant_input(ShiftLayer::kLows));
  layer.highs = numbers_of(last.constant_input(ShiftLayer::kHighs));
  if (last.output()->dtype() == DType::kInt8) return layer;
  const Term& first = layer.terms.front();
  const bool is_plain = chain.size() == 1 && layer.bias.empty() && !first.shares_taps && first.shift >= 0;
  layer.planes = is_plain ? planes_for(first.weights) : int64_t{sizeof(int32_t)};
  return layer;
}

Layer flattened(Layer layer) {
  const auto has_no_window = [](const Term& term) { return is_pointwise(term.y) && is_pointwise(term.x); };
  if (!std::ranges::all_of(layer.terms, has_no_window)) return layer;
  const auto flatten = [](DeviceTensor& tensor) {
    tensor.shape.width = tensor.plane();
    tensor.shape.height = 1;
  };
  flatten(layer.output);
  for (Term& term : layer.terms) {
    flatten(term.input);
    term.y = {};
    term.x = {.input = term.input.plane(), .output = term.input.plane()};
  }
  return layer;
}

Interval input_blocks(const Config& config, const Term& term, Interval outputs) {
  const int64_t channels = term.weights.extents()[0];
  const int64_t per_group = channels / term.groups;
  const int64_t first_group = outputs.begin * config.block() / per_group;
  const int64_t end_group = ceil_divide(std::min(outputs.end * config.block(), channels), per_group);
  const int64_t inputs = term.weights.extents()[1];
  return {first_group * inputs / config.block(), ceil_divide(end_group * inputs, config.block())};
}

bool is_diagonal(const Config& config, const Term& term) {
  const Extents& extents = term.weights.extents();
  return term.groups > 1 && extents[0] == term.input.shape.channels && config.block() % extents[1] == 0;
}

}  // namespace edgewise::vta
