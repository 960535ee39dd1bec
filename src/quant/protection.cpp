#include "quant/protection.hpp"

#include <algorithm>
#include <unordered_set>

#include "quant/qdq.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

bool reads_softmax(const Node& layer) {
  const Node* source = layer.input(0)->producer();
  while (source != nullptr && is_transparent(*source)) {
    source = source->input(0)->producer();
  }
  return source != nullptr && source->op().name() == "Softmax";
}

}  // namespace

FloatLayers find_decoding_layers(const Graph& graph, LayerFilter accepts) {
  FloatLayers layers;
  std::unordered_set<const Node*> feeding_layers;
  const std::vector<Node*> nodes = graph.sorted_nodes();
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    const bool feeds_layer = feeding_layers.contains(&node);
    if (!feeds_layer && has_float_weights(node) && accepts(node) && reads_softmax(node)) {
      layers[layer_name(node)] = "a layer that decodes probabilities into an output is protected";
    }
    if (!feeds_layer && !is_weighted(node)) continue;
    for (const Value* input : node.inputs()) {
      if (input != nullptr) feeding_layers.insert(input->producer());
    }
  }
  return layers;
}

bool matches_pattern(std::string_view name, std::string_view pattern) {
  size_t at = 0;
  size_t next = 0;
  // Where to try again, with the last star taking one more character.
  std::optional<std::pair<size_t, size_t>> retry;
  while (at < name.size()) {
    if (next < pattern.size() && pattern[next] == '*') {
      retry = {at, ++next};
    } else if (next < pattern.size() && (pattern[next] == '?' || pattern[next] == name[at])) {
      ++at;
      ++next;
    } else if (retry) {
      at = ++retry->first;
      next = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

std::vector<std::string> find_layers_matching(const Graph& graph, std::string_view pattern) {
  std::vector<std::string> layers;
  for_each_node(graph, [&](const Node& node) {
    const auto matches = [&](const std::string& name) { return matches_pattern(name, pattern); };
    if (std::ranges::any_of(node.sources().names(), matches) && has_float_weights(node)) {
      layers.push_back(layer_name(node));
    }
  });
  return layers;
}

}  // namespace edgewise
