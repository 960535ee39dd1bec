#include "rewrite/harness.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {
namespace {

size_t count_nodes(const Graph& graph) {
  size_t count = 0;
  for_each_node(graph, [&](const Node&) { ++count; });
  return count;
}

}  // namespace

Graph graph_of(std::string_view inputs, std::string_view body) {
  return parse_graph(fmt::format("graph({}) {{\n{}\n}}", inputs, body));
}

std::string operators_of(const Graph& graph) {
  std::string names;
  for_each_node(graph,
                [&](const Node& node) { names += fmt::format("{}{}", names.empty() ? "" : " ", node.op().name()); });
  return names;
}

void expect_same_function(const Graph& before, const Graph& after, bool bit_exact) {
  Random random(1);
  for (const int64_t open_size : {2, 3}) {
    const std::vector<Tensor> inputs = random_inputs(random, before, open_size);
    const std::vector<Tensor> expected = interpret(before, inputs);
    const std::vector<Tensor> actual = interpret(after, inputs);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(after.output_name(i), before.output_name(i));
      EXPECT_TRUE(bit_exact ? identical(actual[i], expected[i]) : close(actual[i], expected[i])) << to_text(after);
    }
  }
}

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
