#include "onnx/opset_fit.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/patch.hpp"
#include "onnx/versions.hpp"
#include "ops/control/captures.hpp"
#include "ops/control/if.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {
namespace {

/// The operator cannot check this itself, as it does not see its bodies when it is written.
bool has_branches_of_different_shapes(const Node& node) {
  if (!node.op().is<ops::If>()) return false;
  const std::vector<Value*>& first = node.bodies()[0]->outputs();
  const std::vector<Value*>& second = node.bodies()[1]->outputs();
  return !std::equal(first.begin(), first.end(), second.begin(), second.end(),
                     [](const Value* a, const Value* b) { return a->type().is_compatible_with(b->type()); });
}

/// The oldest in which a value of this type can enter or leave a body.
int opset_for_body_value(const Type& type) {
  if (type.dtype >= DType::kUint2) return 25;
  if (type.dtype >= DType::kFloat8E8m0) return 24;
  if (type.dtype >= DType::kFloat4E2m1) return 23;
  if (type.dtype >= DType::kUint4) return 21;
  if (type.dtype >= DType::kFloat8E4m3fn) return 19;
  if (type.dtype == DType::kBfloat16 || type.is_optional) return 16;
  return type.is_sequence ? 13 : 1;
}

void require_opset_for_bodies(const Node& node, NodeWriter& writer) {
  if (has_branches_of_different_shapes(node)) writer.require_opset(11);
  for (size_t i = 0; i < ops::own_input_count(node.op()); ++i) {
    if (node.input(i) != nullptr) writer.require_opset(opset_for_body_value(node.input(i)->type()));
  }
  for (const std::unique_ptr<Graph>& body : node.bodies()) {
    for (const Value* result : body->outputs()) {
      writer.require_opset(opset_for_body_value(result->type()));
      if (result->is_input() && result->type().is_sequence) writer.require_opset(14);  // for its Identity
    }
  }
}

void write_opaque(const ops::Opaque& opaque, NodeWriter& writer) {
  if (opaque.opset && *opaque.opset != writer.opset) {
    fail("it is kept as it is, so the model must stay in opset {}, and cannot be written in opset {}", *opaque.opset,
         writer.opset);
  }
  writer.domain = opaque.domain;
  writer.op_type = opaque.op_type;
}

int needed_opset(const Node& node, int opset, const ModelInfo& origin) {
  const std::string name(node.op().name());
  const auto was_in_the_file = [&] { return origin.operator_counts.contains(name); };
  // ONNX Runtime loads a Swish in opset 24 only, so a model that ran there must not gain one.
  if (name == "Swish" && !origin.operator_counts.empty() && !was_in_the_file()) return NodeWriter::kNoOpset;
  // Its optimiser writes this one in any opset, and reads it back.
  if (name == "LayerNormalization" && opset == origin.opset && was_in_the_file()) return opset;
  return write_node(node, opset).needed_opset;
}

bool try_to_expand(Graph& graph, const Node& node) {
  Patch patch(graph, &node);
  if (!patch.replace_by_expansion(node)) return false;
  patch.commit();
  return true;
}

/// An expansion may hold nodes that are too new themselves, so this goes round until nothing changes.
void expand_newer_nodes(Graph& graph, int opset, const ModelInfo& origin) {
  constexpr int kMostRounds = 16;
  for (int round = 0; round < kMostRounds; ++round) {
    bool changed = false;
    // Replacing a node removes only it and nodes before it, so those still to come stay valid.
    for (const Node* node : graph.sorted_nodes()) {
      if (needed_opset(*node, opset, origin) > opset && try_to_expand(graph, *node)) changed = true;
    }
    if (!changed) return;
  }
  fail_internal("operators keep expanding into each other for opset {}", opset);
}

/// The nodes that cannot be written, by the opset that they need.
using Misfits = std::map<int, std::vector<std::string>>;

Misfits find_misfits(const Graph& graph, int opset, const ModelInfo& origin) {
  Misfits misfits;
  for_each_node(graph, [&](const Node& node) {
    const int needed = needed_opset(node, opset, origin);
    if (needed > opset) misfits[needed].push_back(node.describe());
  });
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Value& output = *graph.outputs()[i];
    // It takes an Identity to give an input another name.
    if (!output.is_input() || output.name() == graph.output_name(i)) continue;
    const int needed = std::max(opset_for_body_value(output.type()), output.type().is_sequence ? 14 : 1);
    if (needed > opset) misfits[needed].push_back(fmt::format("the output '{}'", graph.output_name(i)));
  }
  return misfits;
}

[[noreturn]] void fail_on_misfits(const Misfits& misfits, int opset) {
  const auto& [highest, nodes_of_highest] = *misfits.rbegin();
  if (highest > kNewestOpset) {
    fail("ONNX has no way to write {} in opset {} or later", join_some(nodes_of_highest), opset);
  }
  std::vector<std::string> needs;
  for (const auto& [needed, nodes] : misfits) {
    needs.push_back(fmt::format("opset {} is needed for {}", needed, join_some(nodes)));
  }
  fail("the model cannot be written in opset {}: {}; ask for opset {} or later, or for none", opset, join(needs, "; "),
       highest);
}

}  // namespace

NodeWriter write_node(const Node& node, int opset) {
  NodeWriter writer(opset);
  for (const Value* input : node.inputs()) {
    writer.inputs.push_back({input});
  }
  writer.output_count = node.outputs().size();
  try {
    if (const auto* opaque = node.as<ops::Opaque>()) {
      write_opaque(*opaque, writer);
    } else {
      node.op().write(writer);
    }
  } catch (const Error& error) {
    throw error.within(node.describe());
  }
  if (!node.bodies().empty()) require_opset_for_bodies(node, writer);
  return writer;
}

FittedGraph fit_to_opset(const Model& model, int opset, bool may_raise) {
  // Each try starts afresh, so that what a later opset can write is not left expanded.
  for (;; ++opset) {
    if (find_misfits(model.graph, opset, model.info).empty()) return {std::nullopt, opset};
    Graph copy = model.graph.clone();
    for_each_graph(copy, [&](Graph& part) { expand_newer_nodes(part, opset, model.info); });
    const Misfits misfits = find_misfits(copy, opset, model.info);
    if (misfits.empty()) return {std::move(copy), opset};
    if (!may_raise || misfits.rbegin()->first > kNewestOpset) fail_on_misfits(misfits, opset);
  }
}

}  // namespace edgewise
