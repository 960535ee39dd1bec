#include "rewrite/layout_regions.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "rewrite/match.hpp"
#include "rewrite/portability.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise {
namespace {

/// Each costs a pass over the graph, so only the commonest are tried.
constexpr size_t kMostLayouts = 8;

/// The regions of one graph for one layout: nodes that can take it, joined by the values that would have it.
class Regions {
 public:
  Regions(Graph& graph, Permutation layout) : layout_(std::move(layout)), moved_inputs_(graph.node_id_limit()) {
    for (const Node* node : graph.sorted_nodes()) {
      try_in_layout(graph, *node);
    }
  }

  /// The ids, in the graph's order, of the nodes of all regions that gain by moving.
  std::vector<size_t> worth_moving() const {
    std::vector<bool> is_seen(moved_inputs_.size(), false);
    std::vector<bool> moves(moved_inputs_.size(), false);
    for (const Node* start : movable_) {
      if (is_seen[start->id()]) continue;
      const std::vector<const Node*> region = flood(*start, is_seen);
      const bool gains = added_transposes(region) < 0;
      for (const Node* node : region) {
        moves[node->id()] = gains;
      }
    }
    std::vector<size_t> ids;
    for (const Node* node : movable_) {
      if (moves[node->id()]) ids.push_back(node->id());
    }
    return ids;
  }

 private:
  /// Other tools find a quantized layer only where no Transpose parts it from its Q/DQ nodes.
  static constexpr int64_t kForbidden = int64_t{1} << 30;

  void try_in_layout(Graph& graph, const Node& node) {
    if (permutation_of(&node)) return;
    Patch trial(graph, &node);
    std::vector<const Value*> inputs;
    const Node* moved = add_in_layout(node, layout_, trial, [&](Value* input) {
      if (input->constant() == nullptr) inputs.push_back(input);
      return transposed(trial, input, layout_);
    });
    if (moved == nullptr || inputs.empty() || !is_portable_move(node, *moved)) return;
    moved_inputs_[node.id()] = std::move(inputs);
    movable_.push_back(&node);
  }

  bool is_movable(const Node* node) const { return node != nullptr && !moved_inputs_[node->id()].empty(); }

  bool moves_input(const Node* node, const Value* value) const {
    if (!is_movable(node)) return false;
    const std::vector<const Value*>& inputs = moved_inputs_[node->id()];
    return std::find(inputs.begin(), inputs.end(), value) != inputs.end();
  }

  std::vector<const Node*> flood(const Node& start, std::vector<bool>& is_seen) const {
    std::vector<const Node*> region;
    std::unordered_set<const Value*> crossed;
    const auto add = [&](const Node* node) {
      if (is_seen[node->id()]) return;
      is_seen[node->id()] = true;
      region.push_back(node);
    };
    const auto cross = [&](const Value* value) {
      if (!crossed.insert(value).second) return;
      if (is_movable(value->producer())) add(value->producer());
      for (const Use& use : value->uses()) {
        if (moves_input(use.node, value)) add(use.node);
      }
    };
    add(&start);
    for (size_t next = 0; next < region.size(); ++next) {
      const Node* node = region[next];
      std::for_each(moved_inputs_[node->id()].begin(), moved_inputs_[node->id()].end(), cross);
      std::for_each(node->outputs().begin(), node->outputs().end(), cross);
    }
    return region;
  }

  int64_t cost_of_entry(const Value& value) const {
    if (permutation_of(value.producer()) != inverse(layout_)) {
      const auto is_quantized = [](const Use& use) { return is_boundary(use.node); };
      if (is_boundary(value.producer()) || std::any_of(value.uses().begin(), value.uses().end(), is_quantized)) {
        return kForbidden;
      }
      return value.shape()->size() < layout_.size() ? 2 : 1;
    }
    const auto moves = [&](const Use& use) { return moves_input(use.node, &value); };
    return std::all_of(value.uses().begin(), value.uses().end(), moves) ? -1 : 0;
  }

  int64_t cost_of_exit(const Value& value) const {
    int64_t cancelled = 0;
    int64_t for_other_readers = 0;
    for (const Use& use : value.uses()) {
      if (permutation_of(use.node) == layout_) {
        ++cancelled;
      } else if (!moves_input(use.node, &value)) {
        if (is_boundary(value.producer()) || is_boundary(use.node)) return kForbidden;
        for_other_readers = 1;
      }
    }
    return for_other_readers - cancelled;
  }

  int64_t added_transposes(const std::vector<const Node*>& region) const {
    int64_t total = 0;
    std::unordered_set<const Value*> entries;
    for (const Node* node : region) {
      for (const Value* input : moved_inputs_[node->id()]) {
        if (!is_movable(input->producer()) && entries.insert(input).second) total += cost_of_entry(*input);
      }
      for (const Value* output : node->outputs()) {
        total += cost_of_exit(*output);
      }
    }
    return total;
  }

  Permutation layout_;
  std::vector<std::vector<const Value*>> moved_inputs_;  // by node id; empty for a node that cannot move
  std::vector<const Node*> movable_;
};

/// Those in which some Transpose would cancel.
std::vector<Permutation> candidate_layouts(const Graph& graph) {
  std::map<Permutation, size_t> counts;
  for (const Node* node : graph.sorted_nodes()) {
    if (const std::optional<Permutation> permutation = permutation_of(node)) {
      ++counts[*permutation];
      ++counts[inverse(*permutation)];
    }
  }
  std::vector<Permutation> layouts;
  for (const auto& [layout, count] : counts) {
    layouts.push_back(layout);
  }
  std::stable_sort(layouts.begin(), layouts.end(),
                   [&](const Permutation& a, const Permutation& b) { return counts.at(a) > counts.at(b); });
  layouts.resize(std::min(layouts.size(), kMostLayouts));
  return layouts;
}

}  // namespace

bool move_regions_to_cancel_transposes(Graph& graph) {
  for (const Permutation& layout : candidate_layouts(graph)) {
    const std::vector<size_t> ids = Regions(graph, layout).worth_moving();
    for (const size_t id : ids) {
      const Node* node = graph.find_node(id);
      Patch patch(graph, node);
      if (move_to_layout(*node, layout, patch)) patch.commit();
    }
    // The costs of another layout can be counted only once these transposes have cancelled.
    if (!ids.empty()) return true;
  }
  return false;
}

}  // namespace edgewise
