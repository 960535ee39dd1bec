#include "base/error.hpp"
#include "rewrite/harness.hpp"
#include "rewrite/match.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise::testing {
namespace {

TEST(Driver, MergesDuplicatesAndWhatFollowsThem) {
  Graph graph = graph_of("x: float32[N, 4]", R"(
      a = Mul(x, float32[] {2})
      b = Mul(x, float32[] {2})
      c = Mul(x, float32[] {3})
      p = Tanh(a)
      q = Tanh(b)
      y = Sum(p, q, c)
      return y)");
  EXPECT_EQ(checked_rewrite(graph, {}).applied.at("merge-duplicates"), 2);
  EXPECT_EQ(operators_of(graph), "Mul Mul Tanh Sum");
}

TEST(Driver, RewritesBodies) {
  Graph graph = graph_of("x: float32[N, 4]", R"(
      s = Shape(x) {end = 1}
      c = Equal(s, int64[1] {2})
      y = If(c, x) graph(p) { g = Sigmoid(p)  q = Mul(p, g)  return q } graph(p) { q = Identity(p)  return q }
      return y)");
  checked_rewrite(graph, simplification_rules());
  EXPECT_EQ(operators_of(graph), "Shape Equal If Swish");
}

TEST(Driver, ReportsEachRefusalOnceWithItsReason) {
  Graph graph = graph_of("x: float32[1, 1, 4, 4]", R"(
      same = Identity(x)
      padded = Pad(same, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
      pool = MaxPool(padded) {kernel_shape = [3, 3]}
      return pool)");
  const RewriteReport report = simplify(graph);
  ASSERT_EQ(report.declined.size(), 1U);
  EXPECT_EQ(report.declined[0].rule, "pad-into-pool");
  EXPECT_EQ(report.declined[0].sources.name_or(""), "pool");
  EXPECT_NE(report.declined[0].reason.find("may be negative"), std::string::npos);
}

template <ops::Unary::Kind kFrom, ops::Unary::Kind kTo>
Outcome swap_kind(const Node& node, Patch& patch) {
  if (!is_kind(&node, kFrom)) return Outcome::no_match();
  patch.replace(node.output(), patch.add(ops::Unary::of(kTo), node.inputs()));
  return Outcome::applied();
}

TEST(Driver, StopsRulesThatUndoEachOther) {
  using Kind = ops::Unary::Kind;
  Graph graph = graph_of("x: float32[4]", "y = Sin(x)  return y");
  try {
    rewrite(graph, {{"there", Exactness::kLossy, swap_kind<Kind::kSin, Kind::kCos>},
                    {"back", Exactness::kLossy, swap_kind<Kind::kCos, Kind::kSin>}});
    FAIL() << "it came to rest";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInternal);
    EXPECT_NE(std::string(error.what()).find("without end"), std::string::npos);
  }
}

TEST(Driver, NamesAFusedNodeAfterItsConvolution) {
  Graph graph = graph_of("x: float32[N, 1, 4, 4]", R"(
      pad = Pad(x, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
      conv = Conv(pad, float32[1, 1, 3, 3] random(-1, 1))
      bias = Add(conv, float32[] {2})
      return bias)");
  checked_rewrite(graph, simplification_rules());
  ASSERT_EQ(graph.node_count(), 1U);
  EXPECT_EQ(graph.sorted_nodes()[0]->sources().names(), (std::vector<std::string>{"conv", "pad", "bias"}));
  EXPECT_EQ(graph.outputs()[0]->name(), "bias");
}

TEST(Driver, SimplifiesALongChain) {
  constexpr int kLinks = 5000;
  std::string body;
  for (int i = 0; i < kLinks; ++i) {
    body += fmt::format("a{0} = Transpose(x{0})  b{0} = Identity(a{0})  c{0} = Neg(b{0})  x{1} = Transpose(c{0})\n", i,
                        i + 1);
  }
  Graph graph = graph_of("x0: float32[N, 4]", body + fmt::format("return x{}", kLinks));
  ASSERT_EQ(graph.node_count(), 20000U);
  checked_rewrite(graph, simplification_rules());
  EXPECT_EQ(graph.node_count(), size_t{kLinks});
}

TEST(Simplify, LeavesUnknownRanksAlone) {
  Graph graph = graph_of("x: float32[*]", R"(
      t = Transpose(x)
      p = Pad(t, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
      c = Conv(p, float32[2, 2, 1, 1] random(-1, 1))
      a = Add(x, float32[1, 1] {0})
      u = Transpose(a) {perm = [0, 2, 1]}
      m = ReduceMean(x, int64[2] {2, 3})
      r = Unsqueeze(m, int64[1] {0})
      y = Squeeze(r)
      return y, c, u)");
  const size_t before = graph.node_count();
  simplify(graph);
  verify(graph);
  EXPECT_EQ(graph.node_count(), before);
}

}  // namespace
}  // namespace edgewise::testing
