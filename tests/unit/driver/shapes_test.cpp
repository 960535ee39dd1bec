#include "driver/shapes.hpp"

#include <limits>

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "driver/engine_inputs.hpp"
#include "ir/text.hpp"

namespace edgewise {
namespace {

constexpr int64_t kAny = std::numeric_limits<int64_t>::max();

Graph relu_of(std::string_view type) {
  return parse_graph(fmt::format("graph(x: {}) {{ y = Relu(x)  return y }}", type));
}

Graph two_inputs() {
  return parse_graph("graph(a: float32[N, 4], b: float32[N, W]) { p = Relu(a)  q = Relu(b)  return p, q }");
}

std::string output_type(const Graph& graph, size_t index = 0) { return graph.outputs()[index]->type().to_string(); }

void expect_error(ErrorKind kind, std::string_view words, FunctionRef<void()> work) {
  try {
    work();
    ADD_FAILURE() << "no error with: " << words;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
  }
}

TEST(ApplyShapes, CompletesWhateverPartOfARangeIsGiven) {
  struct Case {
    std::string_view type;
    ShapeOptions options;
    ShapeRange range;
    std::string_view result;
  };
  const std::vector<Case> cases = {
      {"float32[N, T, 8]", {}, {{0, 0, 8}, {1, 64, 8}, {kAny, kAny, 8}}, "float32[N, T, 8]"},
      {"float32[N, 3, H, W]", {}, {{0, 3, 0, 0}, {1, 3, 224, 224}, {kAny, 3, kAny, kAny}}, "float32[N, 3, H, W]"},
      {"float32[1, C, H, W]", {}, {{1, 0, 0, 0}, {1, 3, 224, 224}, {1, kAny, kAny, kAny}}, "float32[1, C, H, W]"},
      {"float32[1, H, W, 3]", {}, {{1, 0, 0, 3}, {1, 224, 224, 3}, {1, kAny, kAny, 3}}, "float32[1, H, W, 3]"},
      {"float32[N, 8]", {.min = {{"x", {2, 8}}}}, {{2, 8}, {2, 8}, {kAny, 8}}, "float32[N, 8]"},
      {"float32[N, 8]", {.min = {{"x", {0, 8}}}}, {{0, 8}, {1, 8}, {kAny, 8}}, "float32[N, 8]"},
      {"float32[N, 8]", {.opt = {{"x", {3, 8}}}}, {{1, 8}, {3, 8}, {kAny, 8}}, "float32[N, 8]"},
      {"float32[N, 8]", {.max = {{"", {5, 8}}}}, {{1, 8}, {5, 8}, {5, 8}}, "float32[N, 8]"},
      {"float32[N, T]", {.min = {{"x", {2, 7}}}, .max = {{"x", {5, 7}}}}, {{2, 7}, {5, 7}, {5, 7}}, "float32[N, 7]"},
      {"float32[*]", {.max = {{"x", {1, 9}}}}, {{1, 1}, {1, 9}, {1, 9}}, "float32[1, x_axis1]"},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.result);
    Graph graph = relu_of(test.type);
    EXPECT_EQ(apply_shapes(graph, test.options).at("x"), test.range);
    EXPECT_EQ(output_type(graph), test.result);
  }
}

TEST(ApplyShapes, AFixedShapeLeavesNoRange) {
  for (const std::string_view type : {"float32[N, T]", "float32[2, T]", "float32[2, 5]", "float32[*]"}) {
    Graph graph = relu_of(type);
    EXPECT_TRUE(apply_shapes(graph, {.fixed = {{"x", {2, 5}}}}).empty());
    EXPECT_EQ(output_type(graph), "float32[2, 5]");
  }
}

TEST(ApplyShapes, InputsThatShareASymbolShareItsSizes) {
  Graph fixed = two_inputs();
  EXPECT_EQ(apply_shapes(fixed, {.fixed = {{"a", {3, 4}}}}).at("b"), (ShapeRange{{3, 0}, {3, 64}, {3, kAny}}));
  EXPECT_EQ(output_type(fixed, 1), "float32[3, W]");

  Graph ranged = two_inputs();
  const auto ranges = apply_shapes(ranged, {.min = {{"a", {2, 4}}}, .max = {{"b", {6, 9}}}});
  EXPECT_EQ(ranges.at("a"), (ShapeRange{{2, 4}, {6, 4}, {6, 4}}));
  EXPECT_EQ(ranges.at("b"), (ShapeRange{{2, 1}, {6, 9}, {6, 9}}));
  EXPECT_EQ(types_at_opt(ranged.input_ports(), ranges).at(1).to_string(), "float32[6, 9]");
}

TEST(ApplyShapes, SaysWhichFlagIsWrong) {
  const std::vector<std::pair<ShapeOptions, std::string_view>> cases = {
      {{.fixed = {{"c", {1, 4}}}}, "--shape names 'c', which is no input; give one of 'a', 'b'"},
      {{.opt = {{"", {1, 4}}}}, "--opt-shape must name its input"},
      {{.fixed = {{"a", {4}}}}, "give 2 sizes"},
      {{.max = {{"a", {1, 5}}}}, "axis 1 is fixed at 4"},
      {{.fixed = {{"a", {-1, 4}}}}, "cannot be negative"},
      {{.fixed = {{"b", {kAny / 2, 4}}}}, "no tensor can be that large"},
      {{.fixed = {{"a", {1, 4}}, {"b", {2, 4}}}}, "both set the size N"},
      {{.min = {{"a", {4, 4}}}, .max = {{"b", {2, 4}}}},
       "--min-shape gives 4 for axis 0 of 'a', but --max-shape gives 2"},
      {{.opt = {{"a", {4, 4}}}, .max = {{"a", {2, 4}}}}, "--opt-shape gives 4"},
  };
  for (const auto& test : cases) {
    Graph graph = two_inputs();
    expect_error(ErrorKind::kUsage, test.second, [&] { apply_shapes(graph, test.first); });
  }
}

TEST(ApplyShapes, NamesTheNodeThatRefusesAChosenShape) {
  for (const ShapeOptions& options : {ShapeOptions{.fixed = {{"x", {2, 3}}}}, ShapeOptions{.opt = {{"x", {2, 3}}}}}) {
    Graph graph = parse_graph("graph(x: float32[N, K]) { product = MatMul(x, float32[5, 2] {1})  return product }");
    expect_error(ErrorKind::kBadInput, "node 'product'", [&] { apply_shapes(graph, options); });
  }
}

int64_t macs_at(std::string_view text, const Extents& extents) {
  const Graph graph = parse_graph(text);
  std::vector<Type> types = types_at_opt(graph.input_ports(), {});
  types.front().shape = shape_of(extents);
  return count_graph_macs(graph, types);
}

TEST(CountGraphMacs, CountsAtTheGivenShapes) {
  constexpr std::string_view kConv = "graph(x: float32[N, 3, H, W]) { y = Conv(x, float32[4, 3, 3, 3] {1})  return y }";
  EXPECT_EQ(macs_at(kConv, {2, 3, 8, 7}), 2 * 4 * 6 * 5 * 27);
}

TEST(CountGraphMacs, TakesTheHeavierBranch) {
  constexpr std::string_view kBranches = R"(graph(x: float32[N, 5], c: bool[]) {
    y = If(c, x) graph(p) { a = MatMul(p, float32[5, 2] {1})  return a }
                 graph(q) { b = MatMul(q, float32[5, 7] {1})  return b }
    return y
  })";
  EXPECT_EQ(macs_at(kBranches, {3, 5}), 3 * 5 * 7);
}

TEST(CountGraphMacs, SurvivesADefaultSizeThatANodeRefuses) {
  constexpr std::string_view kPinned = R"(graph(x: float32[N, T, 5]) {
    y = MatMul(x, float32[5, 2] {1})
    z = Add(y, float32[10, 2] {1})
    return z
  })";
  EXPECT_EQ(macs_at(kPinned, {1, 64, 5}), 64 * 5 * 2);
}

Engine ranged_engine() {
  Engine engine;
  engine.program.buffers = {{"x", {DType::kFloat32, Shape{Dim::symbol("N"), 4}}}};
  engine.program.inputs = {0};
  engine.shape_ranges["x"] = {{2, 4}, {3, 4}, {8, 4}};
  return engine;
}

TEST(ChooseEngineInputs, PicksAShapeWithinTheRange) {
  const Engine engine = ranged_engine();
  EXPECT_EQ(choose_engine_inputs(engine, {}).ranges, engine.shape_ranges);

  const InputShapes fixed = choose_engine_inputs(engine, {.fixed = {{"", {8, 4}}}});
  EXPECT_EQ(fixed.ports.at(0).type.to_string(), "float32[8, 4]");
  EXPECT_EQ(fixed.ranges.at("x").opt, (Extents{8, 4}));

  const InputShapes preferred = choose_engine_inputs(engine, {.opt = {{"x", {5, 4}}}});
  EXPECT_EQ(preferred.ports.at(0).type.to_string(), "float32[N, 4]");
  EXPECT_EQ(preferred.ranges.at("x"), (ShapeRange{{2, 4}, {5, 4}, {8, 4}}));
}

TEST(ChooseEngineInputs, RefusesToLeaveTheRange) {
  const std::vector<std::pair<ShapeOptions, std::string_view>> cases = {
      {{.fixed = {{"x", {9, 4}}}}, "at most 8"},
      {{.opt = {{"x", {1, 4}}}}, "at least 2"},
      {{.max = {{"x", {4, 4}}}}, "--max-shape cannot change"},
  };
  for (const auto& test : cases) {
    expect_error(ErrorKind::kUsage, test.second, [&] { choose_engine_inputs(ranged_engine(), test.first); });
  }
}

}  // namespace
}  // namespace edgewise
