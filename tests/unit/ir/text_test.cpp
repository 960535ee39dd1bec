#include "ir/text.hpp"

#include <cmath>
#include <set>

#include "ir/interpreter.hpp"
#include "ir/patch.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace edgewise {
namespace {

Tensor parse_constant(const std::string& text) {
  return *parse_graph(fmt::format("graph() {{ return {} }}", text)).outputs()[0]->constant();
}

Tensor through_text(const Tensor& tensor) {
  Graph graph;
  Patch patch(graph);
  patch.add_output("y", patch.constant(tensor));
  patch.commit();
  return *parse_graph(to_text(graph)).outputs()[0]->constant();
}

TEST(Text, PrintsWhatItParsed) {
  const std::string text = R"(graph(x: float32[N, 4], "in:0": bool[]) {
  low = float32[] {-0.5}
  y = Clip(x, _, float32[] {6})  # float32[N, 4]
  "return" = Max(y, low)  # float32[N, 4]
  Tap("return") {label = "a \"b\"\n"}
  a, b = Split("return") {axis = 1}  # float32[N, 2], float32[N, 2]
  r = If("in:0", a) graph(p: float32[N, 2]) {
    return p
  } graph(q: float32[N, 2]) {
    n = LeakyRelu(q) {alpha = 2.0}  # float32[N, 2]
    return n
  }  # float32[N, 2]
  return r, b as second, int64[2] {1, -2} as sizes
}
)";
  std::string expected = text;
  const std::string constant = "  low = float32[] {-0.5}\n";  // it moves to just before its reader
  expected.erase(expected.find(constant), constant.size());
  expected.insert(expected.find("  \"return\" = "), constant);
  const Graph graph = parse_graph(text);
  verify(graph);
  EXPECT_EQ(to_text(graph), expected);
  EXPECT_EQ(to_text(parse_graph(expected)), expected);
}

TEST(Text, NamesOutputsAndSourcesAfterValues) {
  const Graph graph = parse_graph("graph(x: int32[4]) { a, b = Split(x)  return b, a }");
  EXPECT_EQ(graph.output_name(0), "b");
  EXPECT_EQ(graph.output_name(1), "a");
  EXPECT_EQ(graph.outputs()[0]->producer()->describe(), "node 'a' (Split)");
  const std::vector<Tensor> outputs = interpret(graph, std::vector{Tensor::list<int32_t>({1, 2, 3, 4})});
  EXPECT_EQ(outputs[0].to_integers(), (std::vector<int64_t>{3, 4}));
}

TEST(Text, KeepsEveryKindOfType) {
  for (const char* type : {"float16[]", "int8[*]", "unknown[*]", "uint8[?, 0]", "bool[floordiv(h + 1, 2), 'a, b]']",
                           "sequence<float32[2]>", "optional<sequence<int64[]>>"}) {
    EXPECT_EQ(parse_graph(fmt::format("graph(x: {}) {{ return x }}", type)).inputs()[0]->type().to_string(), type);
  }
}

TEST(Text, ReadsAttributesOfEveryKind) {
  const Graph graph = parse_graph(R"(graph(x: float32[2, 3]) {
    a = Transpose(x) {perm = [1, 0]}
    b = LeakyRelu(a) {alpha = -inf}
    c = Cast(b) {to = int64}
    d = Reshape(c, int64[1] {6}) {allowzero = true}
    e = ConstantOfShape(d) {value = int8[1] {-3}}
    return e
  })");
  const std::vector<std::vector<Field>> expected = {{{"perm", std::vector<int64_t>{1, 0}}},
                                                    {{"alpha", -HUGE_VALF}},
                                                    {{"to", int64_t{7}}},
                                                    {{"allowzero", int64_t{1}}},
                                                    {{"value", Tensor::list<int8_t>({-3})}}};
  const Graph again = parse_graph(to_text(graph));
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(again.sorted_nodes().at(i)->op().changed_fields() == expected[i]) << expected[i][0].name;
  }
}

TEST(Text, EveryBitOfAConstantSurvives) {
  Random random(1);
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBfloat16, DType::kInt8,
                            DType::kInt64, DType::kUint64}) {
    for (int i = 0; i < 500; ++i) {
      const uint64_t bits = random.bits();
      const Tensor tensor = Tensor::copy_of(dtype, {}, std::as_bytes(std::span(&bits, 1)).first(size_of(dtype)));
      if (std::isnan(tensor.to_doubles()[0])) continue;
      ASSERT_TRUE(through_text(tensor) == tensor) << name_of(dtype) << " " << bits;
    }
  }
  // The last is one that reading as a double and then narrowing gets wrong.
  const Tensor special = Tensor::list<float>({-0.0F, HUGE_VALF, -HUGE_VALF, NAN, 0x1p-149F, 7.038531e-26F});
  EXPECT_TRUE(through_text(special) == special);
  EXPECT_TRUE(through_text(Tensor::zeros(DType::kBool, {0, 2})) == Tensor::zeros(DType::kBool, {0, 2}));
}

TEST(Text, OneElementFillsAConstantAndLargeOnesAreLeftOut) {
  const Tensor halves = Tensor::of({20, 20}, std::vector<float>(400, 0.5F));
  EXPECT_TRUE(parse_constant("float32[20, 20] {0.5}") == halves);
  EXPECT_TRUE(through_text(halves) == halves);
  expect_refusal([] { through_text(parse_constant("float32[20, 20] random(0, 1)")); }, {"'...'"});
}

TEST(Text, RandomConstantsDependOnlyOnTheirOrder) {
  const Graph graph = parse_graph("graph() { return float32[99] random(2, 3), float32[99] random(2, 3) }");
  EXPECT_TRUE(*graph.outputs()[0]->constant() == parse_constant("float32[99] random(2, 3)"));
  EXPECT_FALSE(*graph.outputs()[0]->constant() == *graph.outputs()[1]->constant());
  for (const float value : graph.outputs()[1]->constant()->to_floats()) {
    EXPECT_NEAR(value, 2.5, 0.5);
  }
  const std::vector<int64_t> integers = parse_constant("int8[99] random(-1, 2)").to_integers();
  EXPECT_EQ(std::set(integers.begin(), integers.end()), (std::set<int64_t>{-1, 0, 1, 2}));
}

TEST(Text, MakesUpNamesWhereTheyAreMissingOrShared) {
  Graph graph = parse_graph("graph(x: float32[]) { a = Neg(x)  b = Neg(a)  c = Neg(b)  return c }");
  Patch patch(graph);
  patch.rename(graph.sorted_nodes()[0]->output(), "x");
  patch.rename(graph.sorted_nodes()[1]->output(), "");
  patch.commit();
  EXPECT_NE(to_text(graph).find("v0 = Neg(x_1)"), std::string::npos) << to_text(graph);
}

TEST(Text, ErrorsGiveTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = Neg(z)", "'z' is not defined"},
      {"x = Neg(x)", "'x' is defined twice"},
      {"y = Negate(x)", "no operator 'Negate'"},
      {"y = Neg(x) {axis = 1}", "no attribute 'axis'"},
      {"y = Add(x, float32[3] {1})", "node 'y' (Add)"},
      {"y = Neg(x x)", "expected ')'"},
      {"y = int8[] {128}", "'128' is no int8 number"},
      {"y = float32[3] {1, 2}", "does not hold 2 elements"},
      {"y = float32[N] {1}", "open shape"},
      {"y = float[] {1}", "no element type"},
      {"y = unknown[0] {}", "known element type"},
      {"y = int8[2] random(3, 1)", "lowest and a highest"},
      {"\"y = Neg(x)", "closing quote"},
      {"y = If(bool[] {1}) graph() { return x } graph() { return x }", "'x' is not defined"},
      {"}", "expected 'return'"},
  };
  for (const auto& test : cases) {
    const std::string text = fmt::format("graph(x: float32[2]) {{  # comment\n\n  {}\n  return y\n}}", test.first);
    expect_refusal([&] { parse_graph(text); }, {"line 3: ", test.second});
  }
}

TEST(Text, EveryUnfinishedTextIsRefused) {
  const std::string text = R"(graph(x: float32[N]) { y = Pad(x, int64[2] {1}) {mode = "edge"} return y as "z" })";
  EXPECT_EQ(parse_graph(text).node_count(), 1U);
  for (size_t length = 0; length < text.size(); ++length) {
    expect_refusal([&] { parse_graph(text.substr(0, length)); }, {"line 1"});
  }
}

}  // namespace
}  // namespace edgewise
