#include "rewrite/layout_regions.hpp"

#include "ir/text.hpp"
#include "rewrite/harness.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise::testing {
namespace {

/// A squeeze-and-excite gate with no layers in it, and a second fork behind it, on channels-last data.
const std::string kForks = R"(m = ReduceMean(t, int64[2] {1, 2})
                              g = Sigmoid(m)
                              p = Mul(t, g)
                              e = Tanh(p)
                              n = Neg(p)
                              j = Concat(e, n, t) {axis = 3}
                              )";

std::string simplified(const std::string& body) {
  Graph graph = graph_of("x: float32[N, 4, 4, 4]", body);
  const Graph before = graph.clone();
  simplify(graph);
  verify(graph);
  expect_same_function(before, graph, false);
  return operators_of(graph);
}

TEST(LayoutRegions, TransposesCancelAcrossForks) {
  EXPECT_EQ(simplified("t = Transpose(x) {perm = [0, 2, 3, 1]}\n" + kForks +
                       "y = Transpose(j) {perm = [0, 3, 1, 2]}  return y"),
            "GlobalAveragePool Sigmoid Mul Tanh Neg Concat");
}

TEST(LayoutRegions, OneReaderInTheOldLayoutKeepsOneTranspose) {
  EXPECT_EQ(simplified("t = Transpose(x) {perm = [0, 2, 3, 1]}\n" + kForks +
                       "y = Transpose(j) {perm = [0, 3, 1, 2]}  return y, e"),
            "GlobalAveragePool Sigmoid Mul Tanh Transpose Neg Concat");
}

TEST(LayoutRegions, ARegionStaysWhereMovingGainsNothing) {
  Graph graph = graph_of("x: float32[N, 4, 4, 4]", "t = Transpose(x) {perm = [0, 2, 3, 1]}\n" + kForks + "return j");
  EXPECT_FALSE(move_regions_to_cancel_transposes(graph));
}

}  // namespace
}  // namespace edgewise::testing
