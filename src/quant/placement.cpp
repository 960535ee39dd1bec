#include "quant/placement.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/naming.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/slice.hpp"
#include "quant/qdq.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

bool is_data_use(const Use& use) { return use.node != nullptr && use.index < data_inputs(*use.node).size(); }

/// By id: the values that a layer which stays in float reads, directly or through nodes that only move them.
std::vector<bool> find_float_feeds(const Graph& graph, LayerFilter accepts) {
  std::vector<bool> feeds(graph.value_id_limit(), false);
  const auto is_feed = [&](const Value* value) { return feeds[value->id()]; };
  const std::vector<Node*> nodes = graph.sorted_nodes();
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    const bool passes_on = is_transparent(node) && std::ranges::any_of(node.outputs(), is_feed);
    if (!passes_on && (!is_weighted(node) || accepts(node))) continue;
    for (const Value* input : data_inputs(node)) {
      feeds[input->id()] = true;
    }
  }
  return feeds;
}

class Placer {
 public:
  Placer(const Graph& graph, LayerFilter accepts)
      : nodes_(graph.sorted_nodes()),
        float_feeds_(find_float_feeds(graph, accepts)),
        wanted_(graph.value_id_limit(), nullptr),
        sources_(wanted_) {
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      mark_inputs(**node, accepts);
    }
    for (const Node* node : nodes_) {
      share_ranges(*node);
    }
  }

  void add_to(Placement& placement) const {
    for (const Value* value : wanted_) {
      if (value != nullptr) placement[value->name()] = range_source(value)->name();
    }
  }

 private:
  bool is_wanted(const Value* value) const { return wanted_[value->id()] != nullptr; }

  bool is_wanted_as_codes(const Value* value) const { return is_wanted(value) && is_made_as_codes(*value); }

  bool passes_codes(const Node& node) const {
    return is_transparent(node) && std::all_of(node.outputs().begin(), node.outputs().end(), [&](const Value* output) {
             return (is_wanted(output) && !float_feeds_[output->id()]) || output->uses().empty();
           });
  }

  void mark_inputs(const Node& node, LayerFilter accepts) {
    if (!is_quantizable(node, accepts) && (!passes_codes(node) || selects_part(node))) return;
    for (const Value* input : data_inputs(node)) {
      const bool is_float = input->dtype() == DType::kFloat32 && input->constant() == nullptr;
      if (is_float && !inherited_grid(input)) wanted_[input->id()] = input;
    }
  }

  const Value* range_source(const Value* value) const {
    while (sources_[value->id()] != nullptr) {
      value = sources_[value->id()];
    }
    return value;
  }

  /// Values that share a grid are rounded once. What is only moved keeps the grid that it came with, and what is made
  /// only to be joined with others is made on their common grid.
  void share_ranges(const Node& node) {
    if (!passes_codes(node) || (selects_part(node) && !is_wanted_as_codes(node.input(0)))) return;
    const std::span<Value* const> inputs = data_inputs(node);
    if (inputs.size() == 1) {
      if (!is_wanted(inputs[0])) return;
      for (const Value* output : node.outputs()) {
        sources_[output->id()] = range_source(inputs[0]);
      }
      return;
    }
    for (const Value* input : inputs) {
      if (!is_wanted(input)) continue;
      const Value* origin = range_source(input);
      if (origin != node.output() && leads_only_to(origin, node)) sources_[origin->id()] = node.output();
    }
  }

  bool leads_only_to(const Value* value, const Node& join) const {
    const Node* reader = value->sole_consumer();
    while (reader != nullptr && reader != &join && passes_codes(*reader) && reader->outputs().size() == 1) {
      reader = reader->output()->sole_consumer();
    }
    return reader == &join;
  }

  std::vector<Node*> nodes_;
  std::vector<bool> float_feeds_;
  std::vector<const Value*> wanted_;   // by id; null for the others
  std::vector<const Value*> sources_;  // by id; null for a value that has a range of its own
};

/// Inserts the pairs of one graph.
class PairInserter {
 public:
  PairInserter(Graph& graph, const Plan& plan, LayerFilter accepts)
      : graph_(graph), plan_(plan), accepts_(accepts), float_feeds_(find_float_feeds(graph, accepts)) {}

  void quantize(Value& value, const Grid& grid) {
    // The pair is known by the node that makes the value, or for an input by one that reads it.
    const bool has_reader = !value.uses().empty() && value.uses().front().node != nullptr;
    Patch patch(graph_, value.producer() == nullptr && has_reader ? value.uses().front().node : value.producer());
    Value* codes = add_quantize(patch, &value, grid);
    Value* numbers = add_dequantize(patch, codes, grid);
    patch.rename(codes, value.name() + "_quantized");
    patch.rename(numbers, value.name() + "_dequantized");
    patch.set_meaning(numbers, value.meaning());
    const bool has_no_floats = is_made_as_codes(value) && !float_feeds_[value.id()];
    for (const Use& use : value.uses()) {
      if (use.node != nullptr && (has_no_floats || reads_codes(use))) patch.redirect(use, numbers);
    }
    patch.commit();
  }

 private:
  bool reads_codes(const Use& use) const {
    const Node& node = *use.node;
    if (is_weighted(node)) return use.index == 0 && accepts_(node);
    return is_transparent(node) && !selects_part(node) && is_data_use(use) && !float_feeds_[node.output()->id()] &&
           plan_.activations.contains(node.output()->name());
  }

  Graph& graph_;
  const Plan& plan_;
  LayerFilter accepts_;
  std::vector<bool> float_feeds_;
};

}  // namespace

bool is_quantizable(const Node& node, LayerFilter accepts) {
  return is_weighted(node) && (has_float_weights(node) || coded_weights(node)) && accepts(node);
}

std::string layer_name(const Node& layer) { return std::string(layer.sources().name_or(layer.output()->name())); }

bool selects_part(const Node& node) {
  return node.op().is<ops::Slice>() || node.op().is<ops::Split>() || node.op().is<ops::Gather>();
}

bool is_made_as_codes(const Value& value) {
  const Node* producer = value.producer();
  if (producer == nullptr || value.is_output() || selects_part(*producer)) return false;
  return producer->op().traits().elementwise || producer->op().traits().quant_role != QuantRole::kFloat;
}

bool moves_codes(const Node& node, const Placement& placement) {
  const auto is_placed = [&](const Value* value) {
    return value->constant() == nullptr && placement.contains(value->name());
  };
  const auto is_placed_or_unread = [&](const Value* value) { return is_placed(value) || value->uses().empty(); };
  if (!is_transparent(node) || (selects_part(node) && !is_made_as_codes(*node.input(0)))) return false;
  return std::ranges::all_of(data_inputs(node), is_placed) && std::ranges::all_of(node.outputs(), is_placed_or_unread);
}

Placement choose_placement(const Graph& graph, LayerFilter accepts) {
  Placement placement;
  Placer(graph, accepts).add_to(placement);
  for_each_node(graph, [&](const Node& node) {
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      Placer(*body, accepts).add_to(placement);
    }
  });
  return placement;
}

void insert_qdq(Graph& graph, const Plan& plan, const Scheme& scheme, LayerFilter accepts) {
  std::map<std::string, Range> unused = plan.activations;
  for_each_graph(graph, [&](Graph& part) {
    PairInserter inserter(part, plan, accepts);
    for (Value* value : computed_values(part)) {
      if (value->dtype() != DType::kFloat32 || unused.erase(value->name()) == 0) continue;
      inserter.quantize(*value, grid_for(plan.activations.at(value->name()), scheme));
    }
  });
  std::vector<std::string> names;
  for (const auto& [name, range] : unused) {
    names.push_back(name);
  }
  if (!names.empty()) {
    fail("the plan has ranges for values that this model lacks: {}; was it made for another model?",
         quoted_list(names));
  }
}

}  // namespace edgewise
