#include "targets/common/contexts.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/error.hpp"
#include "targets/common/cuts.hpp"

namespace edgewise {
namespace {

/// A cut at position i lies before the node at that place in the order.
struct Positions {
  std::vector<int64_t> cost_before;
  std::vector<int64_t> open_groups;
  std::vector<int64_t> crossing_elements;
};

Positions survey(const Graph& graph, const std::vector<Node*>& order, std::span<const NodeGroup> groups) {
  std::vector<size_t> place(graph.node_id_limit());
  for (size_t i = 0; i < order.size(); ++i) {
    place[order[i]->id()] = i;
  }
  const std::vector<int64_t> zeros(order.size() + 1);
  Positions changes{zeros, zeros, zeros};
  const auto span_cuts = [](std::vector<int64_t>& sums, size_t first, size_t last, int64_t amount) {
    sums[first + 1] += amount;
    sums[last + 1] -= amount;
  };
  for (const NodeGroup& group : groups) {
    const auto [first, last] =
        std::ranges::minmax(group.nodes, {}, [&](const Node* node) { return place[node->id()]; });
    changes.cost_before[place[last->id()] + 1] += group.cost;
    span_cuts(changes.open_groups, place[first->id()], place[last->id()], 1);
  }
  for (const Node* node : order) {
    for (const Value* value : node->outputs()) {
      size_t last = place[node->id()];
      for (const Use& use : value->uses()) {
        if (use.node != nullptr) last = std::max(last, place[use.node->id()]);
      }
      const int64_t elements = value->type().is_static() ? product(*value->shape()).value() : 1;
      span_cuts(changes.crossing_elements, place[node->id()], last, elements);
    }
  }
  for (std::vector<int64_t>* sums : {&changes.cost_before, &changes.open_groups, &changes.crossing_elements}) {
    std::partial_sum(sums->begin(), sums->end(), sums->begin());
  }
  return changes;
}

void check_parts(const std::vector<Node*>& order, const Positions& positions, int64_t capacity) {
  size_t last_cut = 0;
  for (size_t cut = 1; cut <= order.size(); ++cut) {
    if (positions.open_groups[cut] > 0) continue;
    const int64_t cost = positions.cost_before[cut] - positions.cost_before[last_cut];
    if (cost > capacity) {
      fail("what lies from {} to {} cannot be parted, and needs {} where a context has {}", order[last_cut]->describe(),
           order[cut - 1]->describe(), cost, capacity);
    }
    last_cut = cut;
  }
}

}  // namespace

std::vector<int> assign_contexts(const Graph& graph, std::span<const NodeGroup> groups, int64_t capacity) {
  const std::vector<Node*> order = graph.sorted_nodes();
  const Positions positions = survey(graph, order, groups);
  check_parts(order, positions, capacity);
  // One context more costs more than all cuts together.
  const auto per_context = std::accumulate(positions.crossing_elements.begin(), positions.crossing_elements.end(), 1.0);
  std::vector<double> costs;
  const auto costs_ending_at = [&](int64_t end) -> const std::vector<double>& {
    const auto first = std::ranges::lower_bound(positions.cost_before, positions.cost_before[end] - capacity);
    const int64_t longest = positions.open_groups[end] > 0 ? 0 : end - (first - positions.cost_before.begin());
    costs.assign(longest, per_context + static_cast<double>(positions.crossing_elements[end]));
    return costs;
  };
  const std::vector<int64_t> ends = cheapest_cuts(std::ssize(order), costs_ending_at).value().ends;

  std::vector<int> contexts(graph.node_id_limit(), 0);
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    contexts[order[place]->id()] = static_cast<int>(std::ranges::upper_bound(ends, place) - ends.begin());
  }
  return contexts;
}

}  // namespace edgewise
