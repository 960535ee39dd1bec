#include "targets/common/contexts.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/error.hpp"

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

/// The best way to a cut.
struct Way {
  int contexts = 0;
  int64_t crossing_elements = 0;
  size_t previous_cut = 0;

  auto operator<=>(const Way&) const = default;
};

}  // namespace

std::vector<int> assign_contexts(const Graph& graph, std::span<const NodeGroup> groups, int64_t capacity) {
  const std::vector<Node*> order = graph.sorted_nodes();
  const Positions positions = survey(graph, order, groups);
  std::vector<std::optional<Way>> ways(order.size() + 1);
  ways[0] = Way{};
  size_t last_cut = 0;
  for (size_t cut = 1; cut <= order.size(); ++cut) {
    if (positions.open_groups[cut] > 0) continue;
    for (size_t from = cut; from-- > 0 && positions.cost_before[cut] - positions.cost_before[from] <= capacity;) {
      if (!ways[from]) continue;
      const Way way{ways[from]->contexts + 1, ways[from]->crossing_elements + positions.crossing_elements[cut], from};
      if (!ways[cut] || way < *ways[cut]) ways[cut] = way;
    }
    if (!ways[cut]) {
      fail("what lies from {} to {} cannot be parted, and needs {} where a context has {}", order[last_cut]->describe(),
           order[cut - 1]->describe(), positions.cost_before[cut] - positions.cost_before[last_cut], capacity);
    }
    last_cut = cut;
  }

  std::vector<int> contexts(graph.node_id_limit(), 0);
  for (size_t cut = order.size(); cut > 0; cut = ways[cut]->previous_cut) {
    for (size_t i = ways[cut]->previous_cut; i < cut; ++i) {
      contexts[order[i]->id()] = ways[cut]->contexts - 1;
    }
  }
  return contexts;
}

}  // namespace edgewise
