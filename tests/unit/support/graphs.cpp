#include "support/graphs.hpp"

#include "base/error.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {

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

}  // namespace edgewise::testing
