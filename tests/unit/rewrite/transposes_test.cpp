#include "rewrite/transposes.hpp"

#include "ops/nn/pool.hpp"
#include "rewrite/harness.hpp"

namespace edgewise::testing {
namespace {

/// Moves the node that gives the first output to channels-last.
bool move_last_node(Graph& graph) {
  const Graph before = graph.clone();
  const Node& node = *graph.outputs().front()->producer();
  Patch patch(graph, &node);
  if (!move_to_layout(node, channels_to_last(4), patch)) return false;
  patch.commit();
  verify(graph);
  expect_same_function(before, graph, true);
  return true;
}

TEST(MoveToLayout, KeepsSourcesAndOutputNames) {
  Graph graph = graph_of("x: float32[N, 2, 4, 5]", "y = MaxPool(x) {kernel_shape = [2, 3]}  return y");
  ASSERT_TRUE(move_last_node(graph));
  ASSERT_EQ(operators_of(graph), "Transpose MaxPool Transpose");
  const Node& pool = *graph.sorted_nodes()[1];
  EXPECT_TRUE(pool.as<ops::Pool>()->channels_last);
  EXPECT_EQ(pool.sources().names(), std::vector<std::string>{"y"});
  EXPECT_EQ(graph.outputs().front()->name(), "y");
}

TEST(MoveToLayout, GivesLowerRanksTheirAxes) {
  Graph graph = graph_of("x: float32[N, 3, 3, 3], z: float32[3, 1]", R"(
      y = Sum(x, z, float32[3, 1, 1] random(-1, 1), float32[] {2})
      return y)");
  ASSERT_TRUE(move_last_node(graph));
  EXPECT_EQ(operators_of(graph), "Transpose Unsqueeze Transpose Sum Transpose");
}

TEST(MoveToLayout, RefusesWhatCannotMove) {
  for (const char* body : {
           "y, indices = MaxPool(x) {kernel_shape = [2, 2]}  return y, indices",
           "y = ReduceSum(x, int64[1] {1}) {keepdims = 0}  return y",
           "y = Add(x, float32[2, 1, 1, 1, 1] {1, 2})  return y",
           "y = If(c, x) graph(p) { return p } graph(p) { q = Neg(p)  return q }  return y",
       }) {
    Graph graph = graph_of("x: float32[N, 3, 3, 3], c: bool[]", body);
    EXPECT_FALSE(move_last_node(graph)) << body;
  }
}

TEST(TransposeRules, MayMakeFormsThatOnnxLacks) {
  Graph graph = graph_of("x: float32[N, 4, 5, 2]", R"(
      t = Transpose(x) {perm = [0, 3, 1, 2]}
      q = QuantizeLinear(t, float32[] {0.1})
      p = MaxPool(q) {kernel_shape = [2, 3]}
      y = Transpose(p) {perm = [0, 2, 3, 1]}
      return y)");
  checked_rewrite(graph, transpose_rules());
  EXPECT_EQ(operators_of(graph), "QuantizeLinear MaxPool");
}

TEST(TransposeRules, KeepTheLayoutThatABackEndChose) {
  Graph graph = graph_of("x: float32[N, 2, 4, 5]", "y = MaxPool(x) {kernel_shape = [2, 3]}  return y");
  ASSERT_TRUE(move_last_node(graph));
  EXPECT_TRUE(checked_rewrite(graph, transpose_rules()).applied.empty());
}

}  // namespace
}  // namespace edgewise::testing
