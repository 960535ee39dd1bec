#include "onnx/export_names.hpp"

#include "onnx/attributes.hpp"
#include "ops/control/captures.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {
namespace {

/// Null where no opaque node captures the value, in its graph or in a body.
const std::string* captured_name(const Value& value) {
  for (const Use& use : value.uses()) {
    if (use.node == nullptr) continue;
    const auto* opaque = use.node->as<ops::Opaque>();
    if (opaque != nullptr && use.index >= opaque->own_inputs) {
      return &opaque->captured_names[use.index - opaque->own_inputs];
    }
    if (use.node->bodies().empty() || use.index < ops::own_input_count(use.node->op())) continue;
    for (const std::unique_ptr<Graph>& body : use.node->bodies()) {
      const size_t from_end = use.node->inputs().size() - use.index;
      if (const std::string* name = captured_name(*body->inputs().at(body->inputs().size() - from_end))) return name;
    }
  }
  return nullptr;
}

}  // namespace

ExportNames::ExportNames(const Graph& main_graph) {
  for_each_node(main_graph, [&](const Node& node) {
    if (!is_boundary(&node)) layer_names_.insert(node.sources().name_or(""));
    if (is_weighted(node)) weighted_names_.insert(node.sources().name_or(""));
    const auto* opaque = node.as<ops::Opaque>();
    if (opaque == nullptr) return;
    nodes_.reserve(opaque->node_name);
    held_for_nodes_.insert(opaque->node_name);
    for (const std::string& name : opaque->captured_names) {
      values_.reserve(name);
      held_for_values_.insert(name);
    }
    for (const std::string& name : opaque->inner_names) {
      values_.reserve(name);
    }
  });
}

void ExportNames::reserve_port(const std::string& name) {
  values_.reserve(name);
  held_for_values_.erase(name);
}

std::string ExportNames::claim_for(const Value& value, const std::string& fallback) {
  const std::string* captured = held_for_values_.empty() ? nullptr : captured_name(value);
  if (captured != nullptr && held_for_values_.erase(*captured) > 0) return *captured;
  return values_.claim(value.name().empty() ? fallback : value.name());
}

std::string ExportNames::claim_for_node(const Node& node, const std::string& op_type) {
  if (const auto* opaque = node.as<ops::Opaque>()) {
    const bool is_free = opaque->node_name.empty() || held_for_nodes_.erase(opaque->node_name) > 0;
    return is_free ? opaque->node_name : nodes_.claim(opaque->node_name);
  }
  std::string name(node.sources().name_or(op_type));
  // The Q/DQ nodes, casts and factors that were put around a layer come from it too, but its name is its own.
  const bool yields =
      is_boundary(&node) ? layer_names_.contains(name) : !is_weighted(node) && weighted_names_.contains(name);
  if (yields) name += "_" + op_type;
  return nodes_.claim(name);
}

const std::string& ExportNames::initializer(const Tensor& tensor, FunctionRef<std::string()> new_name) {
  const auto [entry, is_new] = by_storage_.try_emplace({tensor.bytes().data(), tensor.dtype(), tensor.extents()});
  if (is_new) {
    entry->second = {tensor, new_name()};
    initializers_.push_back(export_tensor(tensor, entry->second.name));
  }
  return entry->second.name;
}

}  // namespace edgewise
