#include "quant/plain_terms.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/naming.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "quant/activations.hpp"
#include "quant/constant_map.hpp"
#include "quant/qdq.hpp"
#include "quant/weighted_sum.hpp"
#include "rewrite/driver.hpp"
#include "rewrite/rules/operands.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

bool is_image(const Value& value) {
  const bool is_known = value.type().is_static() && value.dtype() == DType::kFloat32;
  return is_known && (value.shape()->size() == 3 || value.shape()->size() == 4) && product(*value.shape()) != 0;
}

/// A depthwise Conv all of whose taps are `weight`.
Value* add_uniform_filter(Patch& patch, Value* image, const ops::Window& window, float weight) {
  const int64_t channels = (*image->shape())[1].value();
  Extents extents = {channels, 1};
  extents.insert(extents.end(), window.kernel_shape.begin(), window.kernel_shape.end());
  Value* weights = patch.constant(broadcast_to(Tensor::scalar(weight), extents), image->name() + "_filter");
  return patch.add(ops::Conv{window, channels}, {image, weights});
}

/// Simplification leaves a mean that drops its axes, since that is one node and this is two.
Outcome mean_as_global_pool(const Node& node, Patch& patch) {
  const auto* reduce = node.as<ops::Reduce>();
  const bool is_mean = reduce != nullptr && reduce->kind == ops::Reduce::Kind::kMean && node.constant_input(1);
  if (!is_mean || !is_image(*node.input(0)) || node.input(0)->shape()->size() != 4) return Outcome::no_match();
  if (reduce->reduced_axes(4, node.constant_input(1)) != std::vector{false, false, true, true}) {
    return Outcome::no_match();
  }
  Value* means = patch.add(ops::GlobalPool{}, {node.input(0)});
  return rules::replace_by(node, rules::reshaped(patch, means, *node.output()->shape()), patch);
}

bool is_clamp(const Node& node) {
  const std::optional<Activation> activation = activation_of(node);
  return activation && activation->kind == Activation::Kind::kClamp;
}

/// The computed inputs of a node that may be part of a WeightedSum. None for any other, nor for a layer.
std::vector<Value*> summed_inputs(const Node& node) {
  if (!gives_float32(node) || !is_image(*node.output())) return {};
  if (const std::optional<ConstantMap> map = constant_map_of(node)) {
    const size_t from_end = map->x->shape()->size() - 1;
    const bool fits = varies_only_along(map->scale, from_end) && varies_only_along(map->shift, from_end);
    return fits ? std::vector{map->x} : std::vector<Value*>();
  }
  if (is_clamp(node) || averaged_window(node)) return {node.input(0)};
  const bool adds = is_kind(&node, rules::BinaryKind::kAdd) || is_kind(&node, rules::BinaryKind::kSub);
  return adds && same_shape(node.input(0), node.input(1)) ? node.inputs() : std::vector<Value*>();
}

class TermSpeller {
 public:
  TermSpeller(Graph& graph, LayerFilter accepts) : graph_(graph), accepts_(accepts) {}

  /// From the last node back, since a new layer wants its own input as codes.
  void run() {
    const std::vector<Node*> nodes = graph_.sorted_nodes();
    for (const Node* node : nodes) {
      note_results(*node);
    }
    for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
      visit(**next);
    }
  }

 private:
  bool is_layer(const Node& node) const { return is_quantizable(node, accepts_); }

  void note_results(const Node& node) {
    std::vector<Value*> inputs = summed_inputs(node);
    if (is_transparent(node)) inputs.assign(data_inputs(node).begin(), data_inputs(node).end());
    const auto is_at_hand = [&](const Value* input) { return from_device_.contains(input); };
    if (is_layer(node) || (!inputs.empty() && std::ranges::all_of(inputs, is_at_hand))) {
      from_device_.insert(node.outputs().begin(), node.outputs().end());
    }
  }

  void visit(Node& node) {
    const auto is_wanted = [&](const Value* output) { return wanted_.contains(output); };
    if (is_layer(node)) {
      wanted_.insert(node.input(0));
      return;
    }
    if (is_transparent(node) && std::ranges::any_of(node.outputs(), is_wanted)) {
      return wanted_.insert(data_inputs(node).begin(), data_inputs(node).end());
    }
    const std::vector<Value*> inputs = summed_inputs(node);
    if (inputs.empty() || !from_device_.contains(node.output()) || node.output()->is_output()) return;
    if (!is_wanted(node.output()) && !inner_.contains(node.output())) return;
    const std::optional<ops::Window> window = averaged_window(node);
    if (window && reads_padding(*window)) return spell_average(node, *window);
    const bool is_whole = inputs.size() == 1 && !window && (is_wanted(node.output()) || whole_.contains(node.output()));
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      Value* input = node.input(index);
      if (std::ranges::count(inputs, input) == 0) continue;
      if (is_inner(*input, is_whole, window.has_value())) {
        inner_.insert(input);
        if (is_whole) whole_.insert(input);
      } else {
        read_through_layer({&node, index});
      }
    }
  }

  /// Whether a value can stay in the accumulators.
  bool is_inner(const Value& value, bool is_whole, bool is_averaged) const {
    const Node& producer = *value.producer();
    if (value.sole_consumer() == nullptr || is_averaged) return false;
    return is_layer(producer) || (!summed_inputs(producer).empty() && (is_whole || !is_clamp(producer)));
  }

  void read_through_layer(Use use) {
    Value* input = use.node->input(use.index);
    Patch patch(graph_, use.node);
    patch.redirect(use, add_uniform_filter(patch, input, {.kernel_shape = Extents(input->shape()->size() - 2, 1)}, 1));
    patch.commit();
    wanted_.insert(input);
  }

  /// A bias would be wrong in the padding, so these windows get filters of their own.
  void spell_average(const Node& node, const ops::Window& window) {
    Value* input = node.input(0);
    Patch patch(graph_, &node);
    const float share = 1 / static_cast<float>(count_elements(window.kernel_shape));
    patch.replace(node.output(), add_uniform_filter(patch, input, window, share));
    patch.commit();
    wanted_.insert(input);
  }

  Graph& graph_;
  LayerFilter accepts_;
  std::unordered_set<const Value*> from_device_;
  std::unordered_set<const Value*> wanted_;  // as codes
  std::unordered_set<const Value*> inner_;   // parts of a sum that is wanted
  std::unordered_set<const Value*> whole_;   // those of them that are all of it
};

}  // namespace

void spell_plain_terms_as_layers(Graph& graph, LayerFilter accepts) {
  rewrite(graph, {{"mean-as-global-pool", Exactness::kReassociating, mean_as_global_pool}});
  for_each_graph(graph, [&](Graph& part) { TermSpeller(part, accepts).run(); });
  name_values(graph);
}

}  // namespace edgewise
