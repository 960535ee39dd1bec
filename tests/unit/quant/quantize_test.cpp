// From a float graph to Q/DQ form.

#include <cmath>
#include <limits>

#include "ir/interpreter.hpp"
#include "quant/calibration.hpp"
#include "quant/qdq.hpp"
#include "quant/weights.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {
namespace {

constexpr auto kAcceptsAll = [](const Node&) { return true; };

const Node& node_named(const Graph& graph, std::string_view name) {
  for (const Node* node : graph.sorted_nodes()) {
    if (node->output()->name() == name) return *node;
  }
  fail_internal("there is no node '{}'", name);
}

/// Gives every placed value the same range.
void quantize_activations(Graph& graph, Range range = {-8, 8}) {
  Plan plan;
  for (const auto& [name, source] : choose_placement(graph, kAcceptsAll)) {
    plan.activations[name] = range;
  }
  insert_qdq(graph, plan, {}, kAcceptsAll);
}

TEST(Grid, CoversTheRangeAndHoldsZero) {
  EXPECT_EQ(grid_for({-1, 14.9375F}, {}), (Grid{DType::kUint8, 0.0625F, 16}));
  EXPECT_EQ(grid_for({100, 510}, {}), (Grid{DType::kUint8, 2, 0}));
  EXPECT_EQ(grid_for({-510, -100}, {}), (Grid{DType::kUint8, 2, 255}));
  EXPECT_EQ(grid_for({-5, 250}, {DType::kInt8}), (Grid{DType::kInt8, 1, -123}));
  EXPECT_EQ(grid_for({-254, 3}, {DType::kInt8, true}), (Grid{DType::kInt8, 2, 0}));
  EXPECT_EQ(grid_for({0, 127}, {DType::kUint8, true}), (Grid{DType::kUint8, 1, 128}));
  for (const Range range : {Range{0, 0}, Range{0, 1e-44F}, Range{-3.4e38F, 3.4e38F}}) {
    const float scale = grid_for(range, {}).scale;
    EXPECT_TRUE(std::isnormal(scale) && std::isnormal(1 / scale)) << range.high;
  }
}

TEST(Grid, PowersOfTwoRoundUp) {
  const Scheme scheme = with_words({}, "symmetric,power-of-two");
  EXPECT_EQ(grid_for({-1, 127}, scheme), (Grid{DType::kInt8, 1, 0}));
  EXPECT_EQ(grid_for({-127.5F, 1}, scheme), (Grid{DType::kInt8, 2, 0}));
  EXPECT_EQ(grid_for({-1, 2}, with_words({}, "power-of-two")), (Grid{DType::kUint8, 1.0F / 64, 64}));
}

TEST(Plan, SurvivesJson) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  Plan plan{{{"/a:0 \"b\"\\\n", {-0.1F, 1e-42F}}, {"größte", {-kLargest, kLargest}}}};
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    plan.activations[std::to_string(i)] = {random.uniform(-1e-3F, 0), random.uniform(0, 1e9F)};
  }
  plan.channel_factors["a"] = {1, 0.1F, 3e-4F};
  plan.float_layers["/head/Conv"] = "of \"reasons\"";
  plan.scheme = with_words({}, "4-bit,symmetric");
  EXPECT_EQ(parse_plan(to_json(plan), "plan.json"), plan);
  EXPECT_EQ(load_plan(Scratch().write("plan.json", to_json({}))), Plan{});
}

TEST(Plan, ErrorsNameTheFileAndTheValue) {
  const auto with_range = [](const std::string& range) {
    return R"({"edgewise_plan": 1, "activations": {"x": )" + range + "}}";
  };
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {"", "not valid JSON"},
      {"[1]", "no quantization plan"},
      {R"({"edgewise_plan": 1, "activations": []})", "no quantization plan"},
      {R"({"edgewise_plan": 2, "activations": {}})", "version 2"},
      {R"({"edgewise_plan": 1, "activations": {}, "scheme": "2-bit"})", "'2-bit' is no part of a scheme"},
      {R"({"edgewise_plan": 1, "activations": {}, "float_layers": ["a"]})", "\"float_layers\" must hold"},
      {R"({"edgewise_plan": 1, "activations": {}, "float_layers": {"a": true}})", "'a' needs a reason"},
      {R"({"edgewise_plan": 1, "activations": {}, "channel_factors": {"a": [1, 0]}})", "factors of 'a'"},
      {R"({"edgewise_plan": 1, "activations": {}, "float_layer": {}})", "no section \"float_layer\""},
      {with_range("[0, 1]"), "'x' needs a finite \"min\""},
      {with_range(R"({"min": 0, "max": "1"})"), "'x' needs a finite \"max\""},
      {with_range(R"({"min": 0, "max": 3.5e38})"), "'x' needs a finite \"max\""},
      {with_range(R"({"min": 2, "max": 1})"), "'x' has its min 2 above"},
  };
  for (const auto& example : cases) {
    expect_refusal([&] { parse_plan(example.first, "plan.json"); }, {"plan.json", example.second});
  }
}

TEST(Placement, QuantizesWhatFeedsLayersWithConstantWeights) {
  struct Case {
    const char* body;
    Placement expected;
  };
  const std::vector<Case> cases = {
      {"a = MatMul(x, w)  b = Relu(a)  y = MatMul(b, w)", {{"x", "x"}, {"b", "b"}}},
      {"y = MatMul(x, x)", {}},
      {"y = MatMul(x, float32[4, 4] {inf})", {}},
      {"t = Transpose(x)  y = MatMul(t, w)", {{"x", "x"}, {"t", "x"}}},
      {"p = Pad(x, int64[4] {1, 0, 0, 0}, float32[] {9})  y = MatMul(p, w)", {{"p", "p"}}},
      {"a = Relu(x)  b = Tanh(x)  c = Concat(a, b) {axis = 0}  y = MatMul(c, w)", {{"a", "c"}, {"b", "c"}, {"c", "c"}}},
      // A part has a range of its own, unless the whole exists only as codes.
      {"a, b = Split(x) {axis = 0}  y = MatMul(a, w)", {{"a", "a"}}},
      {"g = Gather(x, int64[1] {0})  a = MatMul(g, w)  b = MatMul(x, w)  y = Add(a, b)", {{"x", "x"}, {"g", "g"}}},
      {"r = Relu(x)  g = Gather(r, int64[1] {0})  a = MatMul(g, w)  b = MatMul(r, w)  y = Add(a, b)",
       {{"r", "r"}, {"g", "r"}}},
      // What has another reader keeps a range of its own.
      {"a = MatMul(x, w)  c = Concat(a, x) {axis = 0}  y = MatMul(c, w)", {{"x", "x"}, {"a", "c"}, {"c", "c"}}},
      {"q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)  t = Transpose(d)  y = MatMul(t, w)", {}},
      {"q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)  t = Transpose(d)  c = Concat(d, t) {axis = 0}  y = "
       "MatMul(c, w)",
       {}},
      {"q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)  e = DequantizeLinear(q, float32[] {1}) "
       "c = Concat(d, e) {axis = 0}  y = MatMul(c, w)",
       {{"c", "c"}}},
      {"y = If(flag, x) graph(p) { m = MatMul(p, float32[4, 4] {1})  return m } graph(q) { return q }", {{"p", "p"}}},
  };
  for (const Case& example : cases) {
    const Graph graph =
        graph_of("x: float32[4, 4], flag: bool[]",
                 fmt::format("w = float32[4, 4] random(-1, 1)  s = float32[] {{0.1}}  {}  return y", example.body));
    EXPECT_EQ(choose_placement(graph, kAcceptsAll), example.expected) << example.body;
    EXPECT_EQ(choose_placement(graph, [](const Node&) { return false; }), Placement{}) << example.body;
  }
}

TEST(Placement, OutputsAndFloatReadersKeepTheirFloats) {
  Graph graph = graph_of("x: float32[4, 4]", R"(
      normal = Softmax(x)
      a = MatMul(normal, float32[4, 4] random(-1, 1))
      stream = Add(a, normal)
      y = MatMul(stream, float32[4, 4] random(-1, 1))
      return y, stream)");
  quantize_activations(graph);
  verify(graph);
  EXPECT_TRUE(as_coded(node_named(graph, "a").input(0)));
  EXPECT_TRUE(as_coded(node_named(graph, "y").input(0)));
  EXPECT_EQ(node_named(graph, "stream").input(1)->name(), "normal");
  EXPECT_EQ(graph.outputs()[0]->producer()->op().name(), "MatMul");
  EXPECT_EQ(graph.outputs()[1]->producer()->op().name(), "Add");
  EXPECT_EQ(choose_placement(graph, kAcceptsAll), Placement{});
}

TEST(Placement, RefusesThePlanOfAnotherModel) {
  Graph graph = graph_of("x: float32[4]", "y = Relu(x)  return y");
  expect_refusal(
      [&] {
        insert_qdq(graph, {{{"stranger", {0, 1}}}}, {}, kAcceptsAll);
      },
      {"'stranger'", "another model"});
}

TEST(Placement, ALayerInFloatReadsFloatsEvenThroughAPool) {
  Graph graph = graph_of("x: float32[1, 2, 4, 4]", R"(
      w = float32[2, 2, 1, 1] random(-1, 1)
      r = Relu(x)
      p = MaxPool(r) {kernel_shape = [2, 2]}
      kept = Conv(p, w)
      a = Conv(p, float32[2, 2, 1, 1] {1})
      b = Conv(r, w)
      return kept, a, b)");
  Plan plan{{{"r", {0, 2}}, {"p", {0, 2}}}};
  apply_ranges(graph, plan, {{"kept", ""}}, kAcceptsAll, {});
  EXPECT_FALSE(inherited_grid(node_named(graph, "kept").input(0)));
  EXPECT_TRUE(has_float_weights(node_named(graph, "kept")));
  for (const char* name : {"a", "b"}) {
    EXPECT_TRUE(as_coded(node_named(graph, name).input(0)) && coded_weights(node_named(graph, name))) << name;
  }
}

TEST(WeightRounding, MovesTheWeightsNearestToATie) {
  std::vector<int8_t> codes(4);
  round_weights(std::vector{0.3F, 1.4F, -2.8F, 127.0F}, 1, 127, codes);
  EXPECT_EQ(codes, (std::vector<int8_t>{0, 2, -3, 127}));
  round_weights(std::vector{0.4F, 0.3F, -0.3F, -0.4F}, 2, 127, codes);
  EXPECT_EQ(codes, (std::vector<int8_t>{1, 0, 0, -1}));
}

TEST(WeightRounding, ErrorsAreSmallAndCancel) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const int64_t taps = round % 3 == 0 ? 1 : random.integer(2, 9);
    std::vector<float> weights(taps * random.integer(1, 60));
    for (float& weight : weights) {
      // Every other channel has errors that all lean one way.
      weight = round % 2 == 0 ? random.uniform(-127, 127) : random.uniform(126.5F, 126.9F);
    }
    std::vector<int8_t> codes(weights.size());
    round_weights(weights, taps, 127, codes);
    double total = 0;
    double run = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const double error = codes[i] - static_cast<double>(weights[i]);
      ASSERT_LT(std::fabs(error), 1);
      total += error;
      run = (i % taps == 0 ? 0 : run) + error;
      ASSERT_TRUE((i + 1) % taps != 0 || std::fabs(run) <= 1) << run;
    }
    ASSERT_LE(std::fabs(total), 0.5001);
  }
}

TEST(Weights, EachKindOfLayerKeepsItsFunction) {
  for (const char* layer : {
           "Conv(x4, float32[6, 2, 3, 3] random(-1, 1), float32[6] random(-1, 1)) {group = 2}",
           "Gemm(x2, float32[5, 4] random(-1, 1), float32[5] random(-1, 1)) {transB = true, alpha = 2}",
           "Gemm(x2, float32[4, 5] random(-1, 1), float32[1, 5] random(-1, 1))",
           "MatMul(x4, float32[4, 5, 3] random(-1, 1))",
       }) {
    for (const bool per_channel : {true, false}) {
      const Graph original =
          graph_of("x2: float32[3, 4], x4: float32[1, 4, 5, 5]", fmt::format("y = {}  return y", layer));
      Graph graph = original.clone();
      EXPECT_TRUE(quantize_weights(graph, {}, kAcceptsAll).empty()) << "its input is still float";
      quantize_activations(graph, {-2, 2});
      EXPECT_EQ(quantize_weights(graph, {.per_channel_weights = per_channel}, kAcceptsAll),
                std::vector<std::string>{"y"});
      verify(graph);
      const std::optional<CodedWeights> weights = coded_weights(node_named(graph, "y"));
      ASSERT_TRUE(weights) << layer;
      EXPECT_EQ(weights->scales.size() > 1, per_channel && !std::string_view(layer).starts_with("MatMul"));
      Random random(1);
      const std::vector<Tensor> inputs = random_inputs(random, graph);
      EXPECT_TRUE(close(interpret(graph, inputs)[0], interpret(original, inputs)[0], 0.02)) << layer;
    }
  }
}

TEST(Weights, TheBiasNeverOverflows) {
  for (const char* input_scale : {"1", "1e-6", "1e-12", "1e-30"}) {
    for (const char* bias : {"1000, -1e-3, 0", "-1e36, 1, 1"}) {
      Graph graph = graph_of("x: uint8[1, 1]", fmt::format(R"(
          d = DequantizeLinear(x, float32[] {{{}}})
          y = Gemm(d, float32[1, 3] {{1e-9, 0, 0}}, float32[3] {{{}}})
          return y)",
                                                           input_scale, bias));
      SCOPED_TRACE(fmt::format("{} and {}", input_scale, bias));
      const std::vector<Tensor> inputs = {Tensor::zeros(DType::kUint8, {1, 1})};
      const Tensor expected = interpret(graph, inputs)[0];
      EXPECT_EQ(quantize_weights(graph, {}, kAcceptsAll).size(), 1U);
      EXPECT_TRUE(close(interpret(graph, inputs)[0], expected));
      const Node* dequantize = node_named(graph, "y").input(2)->producer();
      for (const int64_t code : dequantize != nullptr ? dequantize->constant_input(0)->to_integers() : Extents{}) {
        EXPECT_LE(std::abs(code), (1 << 30) + 1024) << "half of int32 belongs to the sum";
      }
    }
  }
}

}  // namespace
}  // namespace edgewise::testing
