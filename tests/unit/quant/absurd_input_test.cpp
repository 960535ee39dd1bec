// Numbers and sizes that no trained model has.

#include <array>
#include <string>

#include <gtest/gtest.h>

#include "quant/compensation.hpp"
#include "quant/lowering.hpp"
#include "quant/stored_factors.hpp"
#include "quant/weighted_sum.hpp"
#include "rewrite/driver.hpp"
#include "support/graphs.hpp"

namespace edgewise::testing {
namespace {

TEST(Compensation, RoundsToNearestWhereItsSharesOverflow) {
  const InputMoments moments{1000, 2, 2, {0, 0}, {1e-30F, 3e38F, 1e-30F}};
  ASSERT_TRUE(is_sound(moments));
  const std::array<float, 2> steps = {3, 5.25F};
  std::array<int8_t, 2> codes = {};
  round_with_compensation(steps, moments, true, 127, codes);
  EXPECT_EQ(codes, (std::array<int8_t, 2>{3, 5}));
}

TEST(StoredFactors, AreIgnoredUnlessSound) {
  const auto is_recalled = [](const std::string& fields) {
    Graph graph = graph_of("x: float32[N, 2]", "y = Relu(x)  return y");
    recall_factors(graph, R"({"y": {"of": "z", )" + fields + "}}");
    return graph.outputs()[0]->meaning() != nullptr;
  };
  EXPECT_TRUE(is_recalled(R"("permutation": [], "shape": [2], "factors": [1, 0.5])"));
  for (const char* fields : {
           R"("permutation": [], "shape": [1e300], "factors": [1, 0.5])",
           R"("permutation": [0, 1e300], "shape": [2], "factors": [1, 0.5])",
           R"("permutation": [0, 7], "shape": [2], "factors": [1, 0.5])",
           R"("permutation": [], "shape": [3], "factors": [1, 0.5])",
           R"("permutation": [], "shape": [2], "factors": [1, 0])",
           R"("permutation": [], "shape": [2], "factors": [1, 1e39])",
       }) {
    EXPECT_FALSE(is_recalled(fields)) << fields;
  }
}

TEST(Lowering, LeavesWhatWouldGrowWithoutBound) {
  Graph deep = graph_of("a: uint8[1, 1048576], b: uint8[1048576, 1]", "y = MatMulInteger(a, b)  return y");
  rewrite(deep, {integer_product_rule()});
  EXPECT_EQ(operators_of(deep), "MatMulInteger");

  Graph wide = graph_of("x: float32[262144, 262144]",
                        "r = Mul(x, float32[262144, 1] {2})  y = Mul(r, float32[1, 262144] {3})  return y");
  rewrite(wide, fusion_rules());
  EXPECT_EQ(wide.node_count(), 2U);
}

TEST(WeightedSum, HasNoneForAbsurdlyManyChannels) {
  const Graph graph = graph_of("x: float32[1, 68719476736]", "y = Relu(x)  return y");
  EXPECT_FALSE(sum_behind(*graph.outputs()[0], [](const Value& value) { return value.is_input(); }));
}

}  // namespace
}  // namespace edgewise::testing
