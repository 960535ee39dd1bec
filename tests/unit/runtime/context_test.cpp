#include <algorithm>
#include <map>
#include <thread>

#include "ir/interpreter.hpp"
#include "ir/naming.hpp"
#include "ir/text.hpp"
#include "quant/calibration.hpp"
#include "quant/weights.hpp"
#include "runtime/allocations.hpp"
#include "runtime/arena.hpp"
#include "runtime/harness.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise::testing {
namespace {

using runtime::ArenaPlanner;

Tensor floats(const Extents& extents) {
  Random random(count_elements(extents));
  return random_tensor(random, DType::kFloat32, extents);
}

void expect_identical(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(identical(actual[i], expected[i])) << "output " << i;
  }
}

Graph float_network() {
  return graph_of("x: float32[N, 3, H, W]", R"(
      a = Conv(x, float32[16, 3, 3, 3] random(-0.3, 0.3), float32[16] random(-1, 1)) {pads = [1, 1, 1, 1]}
      b = Relu(a)
      c = Conv(b, float32[16, 16, 3, 3] random(-0.1, 0.1)) {pads = [1, 1, 1, 1]}
      d = Add(c, b)
      e = Relu(d)
      f = MaxPool(e) {kernel_shape = [2, 2], pads = [0, 0, 1, 1]}
      g = Conv(f, float32[16, 1, 3, 3] random(-0.4, 0.4)) {pads = [1, 1, 1, 1], group = 16}
      h = HardSwish(g)
      joined = Concat(h, f) {axis = 1}
      y = Conv(joined, float32[5, 32, 1, 1] random(-0.2, 0.2))
      return y)");
}

class EngineRunner : public TappedRunner {
 public:
  void run(Graph graph, Observer observer) override {
    CpuTarget::lower(graph);
    Context context(executable_of(graph), 1);
    context.watch_taps(observer);
    context.run({floats({2, 3, 9, 9})});
  }
};

Graph quantized(Graph graph) {
  const auto accepts = [](const Node&) { return true; };
  EngineRunner runner;
  const Plan plan = calibrate(graph, accepts, {}, {.equalizes_channels = false}, runner).plan;
  apply_ranges(graph, plan, {}, accepts, {});
  name_values(graph);
  return graph;
}

Graph quantized_network() { return quantized(float_network()); }

/// A dozen blocks that keep their input's shape, each of which reads earlier values at random.
Graph random_network(Random& random) {
  std::string body = "v0 = Conv(x, float32[4, 3, 1, 1] random(-1, 1))";
  constexpr int kBlocks = 12;
  for (int i = 1; i <= kBlocks; ++i) {
    const std::string_view block = pick(
        random,
        {
            "v{0} = Conv(v{1}, float32[4, 4, 3, 3] random(-0.3, 0.3), float32[4] random(-1, 1)) {{pads = [1, 1, 1, "
            "1]}}",
            "v{0} = Conv(v{1}, float32[4, 1, 1, 1] random(-1, 1)) {{group = 4}}",
            "v{0} = MatMul(v{1}, float32[9, 9] random(-0.5, 0.5))",
            "t{0} = Concat(v{1}, v{2}) {{axis = 1}}  v{0} = Conv(t{0}, float32[4, 8, 1, 1] random(-0.5, 0.5))",
            "t{0} = Pad(v{1}, int64[8] {{0, 0, 1, 0, 0, 0, 0, 1}})  v{0} = MaxPool(t{0}) {{kernel_shape = [2, 2]}}",
            "t{0} = GlobalMaxPool(v{2})  u{0} = Sigmoid(t{0})  v{0} = Mul(v{1}, u{0})",
            "t{0}, u{0} = Split(v{1}) {{axis = 1}}  v{0} = Concat(u{0}, t{0}) {{axis = 1}}",
            "v{0} = Transpose(v{1}) {{perm = [0, 1, 3, 2]}}",
            "v{0} = Add(v{1}, v{2})",
            "v{0} = Sub(v{1}, float32[4, 1, 1] random(-1, 1))",
            "v{0} = Mul(v{1}, float32[9] random(-1, 1))",
            "v{0} = Relu(v{1})",
        });
    body += "\n" + fmt::format(fmt::runtime(block), i, i - 1, random.integer(0, i - 1));
  }
  return graph_of("x: float32[N, 3, 9, 9]",
                  fmt::format("{}\nreturn v{}, v{}", body, kBlocks, random.integer(0, kBlocks - 1)));
}

Graph lowered(Graph graph) {
  CpuTarget::lower(graph);
  return graph;
}

/// Allocates and releases at random, and in the end releases all.
void expect_no_overlap(ArenaPlanner& planner) {
  Random random(1);
  std::map<int64_t, int64_t> live;  // offset to size
  for (int round = 0; round < 3000; ++round) {
    if (random.integer(0, 40) < std::ssize(live)) {
      const auto freed = std::next(live.begin(), random.integer(0, std::ssize(live) - 1));
      planner.release(freed->first, freed->second);
      live.erase(freed);
      continue;
    }
    const int64_t size = pick<int64_t>(random, {0, 1, 64, 65, random.integer(1, 9000)});
    const int64_t offset = planner.allocate(size);
    ASSERT_EQ(offset % kAlignment, 0);
    ASSERT_LE(offset + size, planner.size());
    for (const auto& [start, length] : live) {
      ASSERT_TRUE(start != offset && (start + length <= offset || offset + size <= start));
    }
    live[offset] = size;
  }
  for (const auto& [start, length] : live) {
    planner.release(start, length);
  }
}

TEST(ArenaPlanner, ForThreadsMemoryIsKeptForItsSizeUnlessItIsMuch) {
  ArenaPlanner planner(true);
  for (const int64_t size : {4096, 1024, 4096, 1024}) {
    const int64_t offset = planner.allocate(size);
    EXPECT_EQ(offset, size == 4096 ? 0 : 4096);
    planner.release(offset, size);
  }
  const int64_t large = planner.allocate(1 << 30);
  planner.release(large, 1 << 30);
  EXPECT_EQ(planner.allocate(1 << 29), large);

  ArenaPlanner fresh(true);
  expect_no_overlap(fresh);
}

TEST(ArenaPlanner, LiveBuffersNeverOverlap) {
  ArenaPlanner planner;
  expect_no_overlap(planner);
  const int64_t size = planner.size();
  EXPECT_EQ(planner.allocate(size), 0) << "the gaps have not merged";
  EXPECT_EQ(planner.size(), size);
}

TEST(Context, AChainNeedsRoomForTwoBuffers) {
  Context context(executable_of(graph_of(
      "x: float32[256]", "a = Add(x, x)  b = Add(a, a)  c = Add(b, b)  d = Add(c, c)  e = Add(d, d)  return e")));
  context.run({floats({256})});
  EXPECT_EQ(context.memory().arena, 2 * 1024);
}

TEST(Context, AViewKeepsItsBufferAlive) {
  const Graph graph = graph_of("x: float32[4, 6]", R"(
      a = Add(x, x)  v = Reshape(a, int64[1] {24})  w = Reshape(v, int64[2] {4, 6})
      b = Mul(x, x)  c = Mul(b, b)  d = Sub(c, w)  e = Mul(d, d)
      return e, v)");
  EXPECT_EQ(checked_run(graph, {floats({4, 6})}), "arithmetic view view arithmetic arithmetic arithmetic arithmetic");
}

TEST(Context, ARepeatedRunAllocatesNothing) {
  const Graph head = graph_of("x: float32[N, 16, H, W]", R"(
      size = Shape(x)
      big = Resize(x, _, float32[4] {1, 1, 2, 2}) {mode = linear}
      mean = AveragePool(big) {kernel_shape = [2, 2], strides = [2, 2]}
      scores = MatMul(mean, x)
      shares = Softmax(scores) {axis = -1}
      normal = LayerNormalization(shares, float32[24] {2})
      mixed = MatMul(normal, float32[24, 24] random(-1, 1))
      same = Reshape(mixed, size)
      ratio = Div(same, x)
      y = ReduceMean(ratio, int64[1] {3})
      return y)");
  const std::array<Graph, 3> graphs = {lowered(float_network()), lowered(quantized_network()), lowered(head.clone())};
  for (const Graph& graph : graphs) {
    for (const int threads : {1, 3}) {
      const int64_t at_first = allocations_so_far();
      const Tensor input = floats({2, (*graph.inputs()[0]->shape())[1].value(), 24, 24});
      const std::vector<Datum> inputs = {input};
      Context context(executable_of(graph), threads);
      context.set_profiling(threads == 1);
      context.execute(inputs);
      const int64_t before = allocations_so_far();
      context.execute(inputs);
      context.execute(inputs);
      const int64_t after = allocations_so_far();
      EXPECT_EQ(after, before) << methods_of(context);
      EXPECT_GT(before, at_first) << "nothing is being counted";
    }
  }
}

// The kernel of a step may change with its shapes, while its packed weights are kept.
TEST(Context, FollowsChangingShapes) {
  const Graph graph = lowered(quantized_network());
  const std::vector<Extents> shapes = {{1, 3, 1, 1}, {2, 3, 30, 28}, {1, 3, 2, 9},
                                       {3, 3, 7, 7}, {0, 3, 4, 4},   {1, 3, 1, 1}};
  for (const size_t first : {0, 1}) {
    Context context(executable_of(graph), 2);
    for (const Extents& extents : std::span(shapes).subspan(first)) {
      const std::vector<Tensor> inputs = {floats(extents)};
      expect_identical(context.run(inputs), interpret(graph, inputs));
    }
  }
}

TEST(Context, RunsAQuantizedNetworkInIntegers) {
  const Graph graph = lowered(quantized_network());
  const std::vector<Tensor> inputs = {floats({2, 3, 9, 9})};
  EXPECT_EQ(checked_run(graph, inputs).find("reference"), std::string::npos);
  Context context(executable_of(graph));
  EXPECT_TRUE(close(context.run(inputs)[0], interpret(float_network(), inputs)[0], 0.03));
  int64_t integer_macs = 0;
  for (const StepReport& step : context.steps()) {
    integer_macs += step.is_integer ? step.macs : 0;
  }
  EXPECT_EQ(integer_macs, 2 * 9 * 9 * (16 * 27 + 16 * 144 + 16 * 9 + 5 * 32));
}

TEST(Context, RefusesInputsThatDoNotFit) {
  const Graph graph = graph_of("a: float32[N, 3], b: float32[N, 3]", "y = Add(a, b)  return y");
  Engine engine = engine_of(graph);
  engine.shape_ranges["a"] = {{2, 3}, {2, 3}, {4, 3}};
  Context context(std::make_shared<const Executable>(engine));
  const Tensor good = floats({2, 3});
  expect_refusal([&] { context.output(0); }, {"no outputs"});
  expect_refusal([&] { context.run({good}); }, {"takes 2 inputs"});
  expect_refusal([&] { context.run({good, floats({2, 4})}); }, {"'b'", "float32[N, 3]", "float32[2, 4]"});
  expect_refusal([&] { context.run({good, floats({3})}); }, {"'b'"});
  expect_refusal([&] { context.run({good.cast(DType::kInt32), good}); }, {"'a'", "int32"});
  expect_refusal([&] { context.run({floats({1, 3}), floats({1, 3})}); }, {"'a'", "at least 2", "--min-shape"});
  expect_refusal([&] { context.run({floats({5, 3}), floats({5, 3})}); }, {"'a'", "at most 4", "--max-shape"});
  expect_refusal([&] { context.run({good, floats({1, 3})}); }, {"'N'", "'b'", "must be equal"});
  expect_identical(context.run({good, good}), interpret(graph, std::vector{good, good}));
  expect_refusal([&] { Executable(engine, "abacus"); }, {"abacus", "portable"});
}

TEST(Context, RecoversFromAStepThatFails) {
  const Graph graph =
      graph_of("x: float32[N], at: int64[]", "rows = Reshape(x, int64[2] {-1, 2})  y = Gather(rows, at)  return y");
  Context context(executable_of(graph));
  const std::vector<Tensor> good = {floats({4}), Tensor::scalar<int64_t>(1)};
  context.run(good);
  expect_refusal([&] { context.run({floats({3}), good[1]}); }, {"'rows'"});
  expect_identical(context.run(good), interpret(graph, good));
  expect_refusal([&] { context.run({good[0], Tensor::scalar<int64_t>(2)}); }, {"'y'"});
  expect_identical(context.run(good), interpret(graph, good));
}

TEST(Context, RunsKernelsInsideBodies) {
  const Graph graph = graph_of("flag: bool[], x: float32[N, 4]", R"(
      a = Add(x, x)
      r = If(flag, a) graph(p) { t = Transpose(p)  return t } graph(q) { m = Mul(q, q)  return m }
      y = Add(r, r)
      return y, a)");
  EXPECT_EQ(checked_run(graph, {Tensor::scalar(true), floats({3, 4})}),
            "arithmetic control copy arithmetic arithmetic");
  Context context(executable_of(graph));
  for (const int64_t rows : {2, 3, 3, 6, 4}) {
    const std::vector<Tensor> inputs = {Tensor::scalar(rows % 2 == 0), floats({rows, 4})};
    expect_identical(context.run(inputs), interpret(graph, inputs));
  }
  EXPECT_EQ(context.steps()[2].depth, 1);
}

TEST(Context, UsesTheResultOfABranchThatTheShapesDecide) {
  const Graph graph = graph_of("x: float32[N, 4]", R"(
      count = Size(x)
      is_small = Less(count, int64[] {10})
      shape = If(is_small) graph() { return int64[2] {2, -1} } graph() { return int64[2] {-1, 4} }
      wide = Expand(shape, int64[2] {5000, 2})
      y = Reshape(x, shape)
      return y, wide, shape)");
  Context context(executable_of(graph));
  for (const int64_t rows : {1, 3, 2}) {
    const std::vector<Tensor> inputs = {floats({rows, 4})};
    expect_identical(context.run(inputs), interpret(graph, inputs));
  }
}

TEST(Context, ABranchThatCannotRunFailsOnlyWhenTaken) {
  const Graph graph = graph_of("flag: bool[], x: float32[N]", R"(
      r = If(flag, x) graph(p) { pairs = Reshape(p, int64[2] {-1, 2})  return pairs } graph(q) { return q }
      y = Add(r, r)
      return y)");
  EXPECT_EQ(checked_run(graph, {Tensor::scalar(false), floats({3})}), "control undecided arithmetic");
  Context context(executable_of(graph));
  expect_refusal([&] { context.run({Tensor::scalar(true), floats({3})}); }, {"'pairs'"});
}

TEST(Context, ShapesThatDependOnDataFeedKernels) {
  const Graph graph = graph_of("mask: bool[4], x: float32[4, 5]", R"(
      found = NonZero(mask)
      places = Reshape(found, int64[1] {-1})
      rows = Gather(x, places)
      product = MatMulLayer(rows, float32[5, 3] {0.5}) {activation = abs}
      total = ReduceSum(product, int64[1] {0})
      y = Add(total, total)
      return y, product)");
  const Tensor x = floats({4, 5}).cast(DType::kFloat16).cast(DType::kFloat32);  // so that sums are exact
  Context context(executable_of(graph));
  for (const std::vector<uint8_t>& mask : std::vector<std::vector<uint8_t>>{{1, 0, 1, 0}, {0, 0, 0, 0}, {1, 1, 0, 1}}) {
    const std::vector<Tensor> inputs = {Tensor::list(mask).cast(DType::kBool), x};
    expect_identical(context.run(inputs), interpret(graph, inputs));
  }
  EXPECT_EQ(methods_of(context), "reference view gather matmul reduce arithmetic");
}

TEST(Context, OutputsOutliveTheirInputsAndTheNextRun) {
  const Graph graph = graph_of("x: float32[2, 3]", R"(
      flat = Reshape(x, int64[1] {6})  twice = Add(x, x)
      return flat, x, twice, twice as again, float32[] {7})");
  Context context(executable_of(graph));
  const std::vector<Tensor> outputs = context.run({floats({2, 3})});
  context.run({Tensor::zeros(DType::kFloat32, {2, 3})});
  expect_identical(outputs, interpret(graph, std::vector{floats({2, 3})}));
}

TEST(Context, EmptyTensorsAndNoInputs) {
  const Graph graph = graph_of("x: float32[3, N], w: float32[N, 2]", R"(
      twice = Add(x, x)
      product = MatMulLayer(twice, w, _, _, float32[2] {1, 2})
      joined = Concat(twice, product) {axis = 1}
      padded = Pad(x, int64[4] {1})
      return twice, joined, padded)");
  EXPECT_EQ(checked_run(graph, {floats({3, 0}), floats({0, 2})}), "empty reference copy reference");
  EXPECT_EQ(checked_run(graph_of("", "y = Expand(float32[] {3}, int64[2] {90, 90})  return y"), {}), "once");
}

TEST(Context, TapsShowValuesInsideBodiesToo) {
  Context context(executable_of(graph_of("flag: bool[], x: float32[2]", R"(
      a = Add(x, x)
      Tap(a) {label = outer}
      y = If(flag, a) graph(p) { m = Mul(p, p)  Tap(m) {label = inner}  return p } graph(q) { return q }
      return y)")));
  std::map<std::string, std::vector<float>> seen;
  context.watch_taps([&](const std::string& label, const Tensor& value) { seen[label] = value.to_floats(); });
  context.run({Tensor::scalar(false), Tensor::list<float>({0, 3})});
  EXPECT_EQ(seen, (decltype(seen){{"outer", {0, 6}}}));
  context.run({Tensor::scalar(true), Tensor::list<float>({1, 2})});
  EXPECT_EQ(seen, (decltype(seen){{"outer", {2, 4}}, {"inner", {4, 16}}}));
}

TEST(Context, TappingEveryValueChangesNoBit) {
  const std::vector<Tensor> inputs = {floats({2, 3, 11, 10})};
  for (Graph (*network)() : {quantized_network, float_network}) {
    Graph tapped = network();
    const size_t values = computed_values(tapped).size();
    add_taps(tapped, [](const Value&) { return true; });
    Context context(executable_of(lowered(std::move(tapped))));
    std::map<std::string, Extents> seen;
    context.watch_taps([&](const std::string& label, const Tensor& value) { seen[label] = value.extents(); });
    expect_identical(context.run(inputs), Context(executable_of(lowered(network()))).run(inputs));
    EXPECT_EQ(seen.size(), values);
    EXPECT_EQ(seen["joined"], (Extents{2, 32, 11, 10})) << "taps show the model's own layout";
  }
}

TEST(Context, RandomNetworksKeepTheirFunctionAndIgnoreTaps) {
  Random random(1);
  const std::vector<Tensor> inputs = {floats({2, 3, 9, 9})};
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const Graph original = random_network(random);
    Graph graph = quantized(original.clone());
    SCOPED_TRACE(to_text(graph));
    const std::vector<Tensor> expected = interpret(original, inputs);
    const std::vector<Tensor> in_float = Context(executable_of(lowered(original.clone())), 1).run(inputs);
    const Graph layers = lowered(graph.clone());
    const std::vector<Tensor> in_integers = Context(executable_of(layers), 1).run(inputs);
    expect_identical(in_integers, interpret(layers, inputs));
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(close(in_float[i], expected[i]));
      EXPECT_TRUE(close(in_integers[i], expected[i], 0.1));
    }
    add_taps(graph, [](const Value&) { return true; });
    expect_identical(Context(executable_of(lowered(std::move(graph))), 1).run(inputs), in_integers);
  }
}

TEST(Context, TwoThreadsShareOneExecutable) {
  const Graph graph = lowered(quantized_network());
  const std::shared_ptr<const Executable> executable = executable_of(graph);
  const auto work = [&](int64_t size) {
    const std::vector<Tensor> inputs = {floats({1, 3, size, size})};
    const std::vector<Tensor> expected = interpret(graph, inputs);
    Context context(executable, 2);
    for (int round = 0; round < 20; ++round) {
      expect_identical(context.run(inputs), expected);
    }
  };
  std::thread other(work, 16);
  work(17);
  other.join();
}

}  // namespace
}  // namespace edgewise::testing
