#include "rewrite/harness.hpp"

#include <algorithm>

namespace edgewise::testing {
namespace {

size_t count_nodes(const Graph& graph) {
  size_t count = 0;
  for_each_node(graph, [&](const Node&) { ++count; });
  return count;
}

}  // namespace

RewriteReport checked_rewrite(Graph& graph, const Rules& rules) {
  const Graph before = graph.clone();
  RewriteReport report = rewrite(graph, rules);
  verify(graph);
  EXPECT_LE(count_nodes(graph), count_nodes(before));
  const bool bit_exact = std::all_of(rules.begin(), rules.end(), [&](const Rule& rule) {
    return rule.exactness == Exactness::kBitExact || !report.applied.contains(rule.name);
  });
  expect_same_function(before, graph, bit_exact);
  return report;
}

}  // namespace edgewise::testing
