#include "targets/common/contexts.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "ir/parts.hpp"
#include "support/graphs.hpp"

namespace edgewise {
namespace {

/// The narrowest point lies after the third node.
Graph hourglass() {
  return testing::graph_of("x: float32[1, 2, 4, 4]",
                           "a = Relu(x)  b = Tanh(a)  c = GlobalAveragePool(b)  d = Mul(x, c)  e = Exp(d)  return e");
}

std::vector<NodeGroup> one_each(const Graph& graph) {
  std::vector<NodeGroup> groups;
  for (const Node* node : graph.sorted_nodes()) {
    groups.push_back({{node}, 1});
  }
  return groups;
}

std::vector<int> in_order(const Graph& graph, std::span<const NodeGroup> groups, int64_t capacity) {
  const std::vector<int> by_id = assign_contexts(graph, groups, capacity);
  std::vector<int> contexts;
  for (const Node* node : graph.sorted_nodes()) {
    contexts.push_back(by_id[node->id()]);
  }
  return contexts;
}

TEST(Contexts, AreAsFewAsPossibleAndCutWhereLeastCrosses) {
  const Graph graph = hourglass();
  EXPECT_EQ(in_order(graph, one_each(graph), 5), (std::vector{0, 0, 0, 0, 0}));
  EXPECT_EQ(in_order(graph, one_each(graph), 4), (std::vector{0, 0, 0, 1, 1}));
  EXPECT_EQ(in_order(graph, one_each(graph), 1), (std::vector{0, 1, 2, 3, 4}));
}

TEST(Contexts, KeepAGroupWhole) {
  const Graph graph = hourglass();
  const std::vector<Node*> nodes = graph.sorted_nodes();
  const std::vector<NodeGroup> groups = {{{nodes[0]}, 2}, {{nodes[1], nodes[3]}, 3}, {{nodes[4]}, 1}};
  EXPECT_EQ(in_order(graph, groups, 4), (std::vector{0, 1, 1, 1, 1}));
  EXPECT_THROW(assign_contexts(graph, groups, 2), Error);
}

TEST(Contexts, JoinedAgainGiveTheSameFunction) {
  Graph graph = hourglass();
  const std::vector<int> contexts = assign_contexts(graph, one_each(graph), 4);
  PartMap map(graph, 0);
  for (const Node* node : graph.sorted_nodes()) {
    map.put(*node, contexts[node->id()]);
  }
  const GraphPart first = extract_part(graph, map, {"first", 0, false});
  const GraphPart second = extract_part(graph, map, {"second", 1, true});
  EXPECT_EQ(testing::operators_of(second.graph), "Mul Exp");
  const std::vector<const Graph*> parts = {&first.graph, &second.graph};
  testing::expect_same_function(graph, join_parts(parts, std::vector{graph.output_name(0)}), true);
}

}  // namespace
}  // namespace edgewise
