// Ranges, channel factors, compensated rounding, and what a model tells without data.

#include "quant/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/interpreter.hpp"
#include "ir/naming.hpp"
#include "quant/channel_factors.hpp"
#include "quant/protection.hpp"
#include "runtime/context.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise::testing {
namespace {

constexpr auto kAcceptsAll = [](const Node&) { return true; };

using Samples = std::vector<std::vector<Tensor>>;

class FixedSamples : public TappedRunner {
 public:
  explicit FixedSamples(Samples samples) : samples_(std::move(samples)) {}

  void run(Graph graph, Observer observer) override {
    Context context(std::make_shared<const Executable>(Engine{.program = CpuTarget().compile(std::move(graph))}), 1);
    context.watch_taps([&](const std::string& label, const Tensor& value) { observer(label, value); });
    for (const std::vector<Tensor>& sample : samples_) {
      context.run(sample);
    }
  }

 private:
  Samples samples_;
};

Samples random_samples(const Graph& graph, uint64_t seed, int count) {
  Random random(seed);
  Samples samples;
  for (int i = 0; i < count; ++i) {
    samples.push_back(random_inputs(random, graph));
  }
  return samples;
}

Plan plan_for(const Graph& graph, const Samples& samples, const CalibrationOptions& options = {},
              const Scheme& scheme = {}) {
  FixedSamples runner(samples);
  return calibrate(graph, kAcceptsAll, scheme, options, runner).plan;
}

double sqnr_db(const Graph& graph, const Plan& plan, const Samples& samples) {
  Graph quantized = graph.clone();
  apply_channel_factors(quantized, plan.channel_factors, kAcceptsAll);
  apply_ranges(quantized, plan, {}, kAcceptsAll, *plan.scheme);
  verify(quantized);
  double signal = 0;
  double noise = 0;
  for (const std::vector<Tensor>& sample : samples) {
    const std::vector<double> expected = interpret(graph, sample)[0].to_doubles();
    const std::vector<double> actual = interpret(quantized, sample)[0].to_doubles();
    for (size_t i = 0; i < expected.size(); ++i) {
      signal += expected[i] * expected[i];
      noise += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    }
  }
  return 10 * std::log10(signal / noise);
}

TEST(Extremes, HeadroomFollowsTheSpreadOfTheSamples) {
  Extremes extremes;
  for (const float high : {6.0F, 10.0F, 1.0F, 7.0F, 9.0F, 8.0F}) {
    extremes.add({-0.5F, high});
  }
  EXPECT_EQ(extremes.seen(), (Range{-0.5F, 10}));
  EXPECT_EQ(extremes.with_headroom(), (Range{-0.5F, 12.5F}));
  EXPECT_EQ(extremes.with_headroom(100), (Range{-0.5F, 20}));
}

TEST(Histogram, DoesNotDependOnTheOrder) {
  const std::vector<std::vector<float>> samples = {{1e-3F, -2e-3F, 0}, {900, -5}, {0.25F}};
  Histogram forwards;
  Histogram backwards;
  for (size_t i = 0; i < samples.size(); ++i) {
    forwards.add(samples[i]);
    backwards.add(samples[samples.size() - 1 - i]);
  }
  EXPECT_TRUE(std::ranges::equal(forwards.counts(), backwards.counts()));
  EXPECT_EQ(std::accumulate(forwards.counts().begin(), forwards.counts().end(), int64_t{0}), 5);
  EXPECT_EQ(forwards.extremes().seen(), (Range{-5, 900}));
}

TEST(RangeSelection, EachMethodTreatsAnOutlierInItsOwnWay) {
  Random random(1);
  std::vector<float> numbers(2'000'000);
  for (float& number : numbers) {
    number = random.uniform(0, 1) * random.uniform(0, 1);
  }
  numbers.push_back(8);
  Histogram histogram;
  histogram.add(numbers);
  const auto high_by = [&](RangeMethod method) { return select_range(histogram, {method, 99}, {}).high; };
  EXPECT_EQ(high_by(RangeMethod::kMinMax), 8);
  // The product of two uniform numbers is below z with the probability z - z ln z.
  EXPECT_NEAR(high_by(RangeMethod::kPercentile), 0.862, 0.005);
  EXPECT_NEAR(high_by(RangeMethod::kEntropy), 1, 0.25);
  // The least of 2e6 (h / 255)^2 / 12 + (8 - h)^2.
  EXPECT_NEAR(high_by(RangeMethod::kSquaredError), 2.245, 0.1);
}

TEST(Calibration, SpansAllSamplesAndRefusesNan) {
  const Graph graph = graph_of("x: float32[1, 2]", "t = Transpose(x)  y = MatMul(t, float32[1, 2] {1})  return y");
  const auto ranges_for = [&](const std::vector<std::vector<float>>& rows) {
    Samples samples;
    for (const std::vector<float>& row : rows) {
      samples.push_back({Tensor::of({1, 2}, row)});
    }
    return plan_for(graph, samples, {{RangeMethod::kMinMax}}).activations;
  };
  EXPECT_EQ(ranges_for({{1, 5}, {-2, 3}}), (std::map<std::string, Range>{{"x", {-2, 5}}, {"t", {-2, 5}}}));
  EXPECT_TRUE(ranges_for({}).empty());
  expect_refusal([&] { ranges_for({{1, NAN}}); }, {"'x'", "NaN"});
}

/// `u` has channels of very unlike widths, and `back` evens them out again.
Graph uneven_graph(std::string_view body) {
  return graph_of("x: float32[1, 4, 12, 12]", fmt::format(R"(
      u = Conv(x, float32[4, 1, 1, 1] {{1, 0.3, 0.01, 0.002}}) {{group = 4}}
      back = float32[4, 1, 1, 1] {{1, 3, 100, 500}}
      {}
      return y)",
                                                          body));
}

TEST(ChannelFactors, KeepTheFunctionAndRescueNarrowChannels) {
  for (const char* body : {
           "y = Conv(u, back) {group = 4}",
           "a = Relu(u)  p = MaxPool(a) {kernel_shape = [2, 2]}  y = Conv(p, back) {group = 4}",
           "a = Tanh(u)  b = Conv(a, back) {group = 4}  y = Add(b, a)",
           "a = Clip(u, float32[] {0}, float32[] {1})  t = Transpose(a) {perm = [0, 2, 3, 1]} "
           "y = MatMul(t, float32[4, 1] {1, 3, 100, 500})",
           "a, b = Split(u) {axis = 1}  c = Tanh(a)  d = Tanh(b)  j = Concat(d, c) {axis = 1} "
           "y = Conv(j, float32[1, 4, 1, 1] {100, 500, 1, 3})",
           "r = Reshape(u, int64[5] {1, 2, 2, 12, 12})  t = Transpose(r) {perm = [0, 2, 1, 3, 4]} "
           "s = Reshape(t, int64[4] {1, 4, 12, 12})  y = Conv(s, float32[4, 1, 1, 1] {1, 100, 3, 500}) {group = 4}",
       }) {
    SCOPED_TRACE(body);
    const Graph graph = uneven_graph(body);
    const Samples samples = random_samples(graph, 1, 32);
    const Plan plan = plan_for(graph, samples);
    Graph even = graph.clone();
    apply_channel_factors(even, plan.channel_factors, kAcceptsAll);
    expect_same_function(graph, even, false);
    const Samples held_out = random_samples(graph, 2, 4);
    EXPECT_GT(sqnr_db(graph, plan, held_out), 30);
    EXPECT_LT(sqnr_db(graph, plan_for(graph, samples, {.equalizes_channels = false}), held_out), 15);
  }
}

TEST(ChannelFactors, EvenChannelsGetNone) {
  const Graph graph = graph_of("x: float32[1, 8, 9, 9]", "y = Conv(x, float32[8, 8, 3, 3] random(-1, 1))  return y");
  EXPECT_TRUE(plan_for(graph, random_samples(graph, 1, 8)).channel_factors.empty());
}

TEST(Compensation, HelpsWhereInputsAreAlikeAndOffCentre) {
  for (const char* layer :
       {"Conv(a, float32[8, 24, 3, 3] random(-1, 1))", "Conv(a, float32[8, 12, 1, 1] random(-1, 1)) {group = 2}"}) {
    const Graph graph = graph_of("x: float32[1, 2, 8, 8]", fmt::format(R"(
        wide = Conv(x, float32[24, 2, 1, 1] random(-1, 1), float32[24] random(0, 2))
        a = Abs(wide)
        y = {}
        return y)",
                                                                       layer));
    const Samples samples = random_samples(graph, 1, 32);
    Plan plan = plan_for(graph, samples, {.equalizes_channels = false}, with_words({}, "4-bit"));
    plan.activations.erase("x");
    const double compensated = sqnr_db(graph, plan, random_samples(graph, 2, 4));

    const Scratch scratch;
    save_plan(plan, scratch.write("plan.json", ""));
    EXPECT_EQ(load_plan(scratch.path("plan.json")), plan);
    scratch.write("plan.json.moments", "damaged");
    expect_refusal([&] { load_plan(scratch.path("plan.json")); }, {"plan.json", "moments", "calibrate anew"});

    plan.moments.clear();
    EXPECT_GT(compensated, sqnr_db(graph, plan, random_samples(graph, 2, 4)) + 3) << layer;
  }
}

TEST(Expectations, ComeFromBatchNormsAndBounds) {
  Graph graph = graph_of("x: float32[1, 2, 3, 3]", R"(
      ones = float32[2] {1}
      n = BatchNormalization(x, float32[2] {-2, 0.5}, float32[2] {1, -1}, ones, ones)
      a = Clip(n, float32[] {0}, float32[] {6})
      b = Tanh(x)
      c = Relu(x)
      d = Clip(x, float32[] {0}, float32[] {1e4})
      return a, b, c, d)");
  note_meanings(graph);
  Expectations expectations = expect_from_batch_norms(graph);
  expect_from_activations(graph, expectations);
  const Expectations wanted = {{"n", {{-9, 11}, {-3.5F, 1.5F}}}, {"a", {{0, 6}, {0, 1.5F}}}, {"b", {{-1, 1}}}};
  EXPECT_EQ(expectations, wanted);
}

TEST(Protection, OnlyALastLayerThatReadsProbabilitiesDecodes) {
  const Graph graph = graph_of("x: float32[4, 4]", R"(
      w = float32[4, 4] random(-1, 1)
      p = Softmax(x)
      t = Transpose(p)
      sides = MatMul(t, w)
      inner = MatMul(p, w)
      last = MatMul(inner, w)
      return sides, last)");
  const FloatLayers layers = find_decoding_layers(graph, kAcceptsAll);
  ASSERT_EQ(layers.size(), 1U);
  EXPECT_EQ(layers.begin()->first, "sides");
}

TEST(Protection, PatternsMatchWholeNames) {
  for (const char* pattern : {"/head/cv[1].0/Conv", "*", "/head/*", "*cv*Conv", "/head/cv[?].0/Conv**", "*v"}) {
    EXPECT_TRUE(matches_pattern("/head/cv[1].0/Conv", pattern)) << pattern;
  }
  for (const char* pattern : {"", "head", "/head/", "*cv", "/head/cv1.0/Conv", "/head/cv[1].0/Conv?"}) {
    EXPECT_FALSE(matches_pattern("/head/cv[1].0/Conv", pattern)) << pattern;
  }
}

}  // namespace
}  // namespace edgewise::testing
