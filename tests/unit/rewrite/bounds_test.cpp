// Small graphs that would cost enormous time or memory to rewrite.

#include <algorithm>

#include "base/error.hpp"
#include "rewrite/harness.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise::testing {
namespace {

bool has_refusal(const RewriteReport& report, std::string_view phrase) {
  const auto says_so = [&](const Refusal& refusal) { return refusal.reason.find(phrase) != std::string::npos; };
  return std::any_of(report.declined.begin(), report.declined.end(), says_so);
}

TEST(Bounds, CostlyFoldsAreDeclined) {
  for (const std::string_view node : {
           "Conv(float32[1, 1, 512, 512] {1}, float32[1, 1, 256, 256] {1})",
           "MaxPool(float32[1, 1, 512, 512] {1}) {kernel_shape = [256, 256]}",
           "LRN(float32[1, 100000, 1] {1}) {size = 99999}",
           "Det(float32[1024, 1024] {1})",
           "RoiAlign(float32[1, 64, 2, 2] {1}, float32[64, 4] {1}, int64[64] {0}) {sampling_ratio = 1024}",
           "MaxRoiPool(float32[1, 1, 512, 512] {1}, float32[4096, 5] {0}) {pooled_shape = [1, 1]}",
       }) {
    Graph graph = graph_of("x: float32[1]", fmt::format("c = {}  y = Add(x, c)  return y", node));
    EXPECT_TRUE(has_refusal(simplify(graph), "operations")) << node;
    EXPECT_EQ(graph.node_count(), 2U) << node;
  }
}

TEST(Bounds, ManyConstantBoxesAreNotSuppressed) {
  Graph graph = graph_of("x: int64[1]", R"(
      c = NonMaxSuppression(float32[1, 50000, 4] {0}, float32[1, 1, 50000] {1}, int64[1] {50000})
      y = Add(x, c)
      return y)");
  EXPECT_TRUE(has_refusal(simplify(graph), "operations"));
}

TEST(Bounds, AConstantCannotDoubleWithoutEnd) {
  constexpr int kLinks = 20;
  std::string body = "c0 = uint8[1, 65536] {1}\n";
  for (int i = 0; i < kLinks; ++i) {
    body += fmt::format("c{1} = Concat(c{0}, c{0}) {{axis = 0}}\n", i, i + 1);
  }
  Graph graph = graph_of("x: uint8[1]", body + fmt::format("y = Add(x, c{})  return y", kLinks));
  EXPECT_TRUE(has_refusal(rewrite(graph, cleanup_rules()), "its result would take"));
  EXPECT_EQ(graph.sorted_nodes().front()->constant_input(0)->count(), int64_t{1} << 26);
}

TEST(Bounds, StatedSizesMakeNoConstants) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"x: float32[1, 68719476736]", R"(
          m = ReduceMean(x, int64[1] {1})
          d = Sub(x, m)
          s = Mul(d, d)
          v = ReduceMean(s, int64[1] {1})
          e = Add(v, float32[] {0.001})
          r = Sqrt(e)
          y = Div(d, r)
          return y)"},
      {"x: float32[1, 2], w: float32[2, 68719476736]", "g = Gemm(x, w)  y = Add(g, float32[] {1})  return y"},
  };
  for (const auto& [inputs, body] : cases) {
    Graph graph = graph_of(inputs, body);
    const std::string before = operators_of(graph);
    simplify(graph);
    EXPECT_EQ(operators_of(graph), before);
  }
}

TEST(Bounds, AnInlinedBranchMayBeFarLargerThanItsGraph) {
  constexpr int kLinks = 3000;
  std::string branch;
  for (int i = 0; i < kLinks; ++i) {
    branch += fmt::format("p{1} = Identity(p{0})\n", i, i + 1);
  }
  const std::string body = fmt::format(
      "y = If(bool[] {{1}}, x) graph(p0) {{ {} q = Neg(p{})  return q }} graph(p) {{ q = Abs(p)  return q }}  return y",
      branch, kLinks);
  Graph graph = graph_of("x: float32[4]", body);
  simplify(graph);
  EXPECT_EQ(operators_of(graph), "Neg");
}

}  // namespace
}  // namespace edgewise::testing
