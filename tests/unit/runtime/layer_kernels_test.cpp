// The kernels of layers against the interpreter, on seeded random cases.

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "ir/patch.hpp"
#include "kernels/weight_facts.hpp"
#include "ops/layers/layer.hpp"
#include "runtime/harness.hpp"

namespace edgewise::testing {
namespace {

using Names = std::set<std::string>;

/// A layer before its numbers are drawn.
struct Layer {
  Op op;
  Extents input;
  Extents weights;
  Extents output;
  int64_t channels;  // of the output
  int64_t products;  // in each sum
  bool computes_weights = false;
  bool wants_small_weights = false;
};

/// A graph of one layer, and its inputs.
class LayerGraph {
 public:
  void set_input(size_t index, const Tensor& tensor) {
    operands_[index] = patch_.add_input(fmt::format("input{}", index), {tensor.type()});
    inputs_.push_back(tensor);
  }

  void set_constant(size_t index, const Tensor& tensor) { operands_[index] = patch_.constant(tensor); }

  /// Returns the kernel's name.
  std::string check(const Op& op, double tolerance) {
    while (operands_.back() == nullptr) {
      operands_.pop_back();
    }
    patch_.add_output("y", patch_.add(op, operands_));
    patch_.commit();
    return checked_run(graph_, inputs_, tolerance);
  }

 private:
  Graph graph_;
  Patch patch_{graph_};
  std::vector<Value*> operands_ = std::vector<Value*>(ops::kLayerInputCount);
  std::vector<Tensor> inputs_;
};

DType any_codes(Random& random) { return pick(random, {DType::kUint8, DType::kInt8}); }

DType any_format(Random& random) { return pick(random, {DType::kFloat32, DType::kUint8, DType::kInt8}); }

int64_t any_zero_point(Random& random, DType dtype) {
  if (dtype == DType::kFloat32) return 0;
  const IntegerRange range = range_of(dtype);
  return pick<int64_t>(random, {0, range.lowest, range.highest, random.integer(range.lowest, range.highest)});
}

int64_t any_channels(Random& random) { return pick<int64_t>(random, {1, 2, 3, 4, 8, 9, 16, 19, 24, 33, 64, 130}); }

Tensor floats(Random& random, const Extents& extents, float low, float high) {
  TensorDraft draft(DType::kFloat32, extents);
  for (float& value : draft.values<float>()) {
    value = random.uniform(low, high);
  }
  return draft.finish();
}

/// Any codes, or floats. Coarse floats are so coarse that their sums are exact in any order.
Tensor numbers(Random& random, DType dtype, const Extents& extents, bool coarse = false) {
  if (dtype == DType::kFloat32 && !coarse) return floats(random, extents, -2, 2);
  TensorDraft draft(dtype, extents);
  if (dtype == DType::kFloat32) {
    for (float& value : draft.values<float>()) {
      value = static_cast<float>(random.integer(-16, 16)) / 8;
    }
  } else {
    for (std::byte& code : draft.bytes()) {
      code = static_cast<std::byte>(random.bits());
    }
  }
  return draft.finish();
}

Activation any_activation(Random& random) {
  const auto kind = static_cast<Activation::Kind>(random.integer(0, std::ssize(Activation::kNames) - 1));
  if (kind == Activation::Kind::kClamp) return {kind, pick(random, {0.0F, -0.7F}), pick(random, {1.3F, INFINITY})};
  return {kind, random.uniform(0.1F, 1.5F), 0.5F};
}

/// Draws all that follows the sums. A plain end keeps the error of a float sum small, and hides no error of an integer
/// one.
ops::Fused any_end(Random& random, LayerGraph& graph, DType input, const Extents& output, bool plain) {
  ops::Fused fused{.input_zero_point = any_zero_point(random, input)};
  if (random.chance(0.4F)) {
    const DType residual = any_format(random);
    graph.set_input(ops::kResidual, numbers(random, residual, output));
    fused.residual_zero_point = any_zero_point(random, residual);
    fused.residual_scale = residual == DType::kFloat32 ? pick(random, {1.0F, -0.5F}) : 0.011F;
  }
  if (plain) return fused;
  fused.activation = random.chance(0.3F) ? Activation{Activation::Kind::kClamp, 0, INFINITY} : any_activation(random);
  fused.output_dtype = any_format(random);
  if (fused.output_dtype == DType::kFloat32) return fused;
  fused.output_scale = pick(random, {1.0F / 64, random.uniform(0.005F, 0.05F)});
  fused.output_zero_point = any_zero_point(random, fused.output_dtype);
  return fused;
}

std::string check_with_random_numbers(Random& random, const Layer& layer, bool is_integer) {
  const bool plain = random.chance(0.4F);
  const DType input = is_integer ? any_codes(random) : DType::kFloat32;
  const DType weights = is_integer ? any_codes(random) : DType::kFloat32;
  const auto by_channel = [&] { return random.chance(0.8F) ? Extents{layer.channels} : Extents{}; };
  LayerGraph graph;
  graph.set_input(ops::kData, numbers(random, input, layer.input, !plain));
  // Small weights are multiplied as bytes, in lanes of every length.
  const bool has_small_weights =
      is_integer && !layer.computes_weights && (layer.wants_small_weights || random.chance(0.6F));
  if (layer.computes_weights) {
    graph.set_input(ops::kWeights, numbers(random, weights, layer.weights, !plain));
  } else if (has_small_weights) {
    const float largest = pick(random, {17.0F, 33.0F, 65.0F});
    graph.set_constant(ops::kWeights, floats(random, layer.weights, -largest, largest).cast(DType::kInt8));
  } else {
    graph.set_constant(ops::kWeights, numbers(random, weights, layer.weights, !plain));
  }
  if (is_integer && !has_small_weights && random.chance(0.4F)) {
    graph.set_constant(ops::kWeightZeroPoints, random_tensor(random, weights, by_channel()));
  }
  if (!plain || random.chance(0.3F)) {
    const float scale = (is_integer ? 1e-4F : 1) / std::sqrt(static_cast<float>(layer.products));
    graph.set_constant(ops::kScale, floats(random, by_channel(), -scale / 2, scale));
  }
  if (random.chance(0.7F)) graph.set_constant(ops::kBias, floats(random, by_channel(), -1, 1));
  if (random.chance(0.3F)) graph.set_constant(ops::kResidualScales, floats(random, by_channel(), -0.01F, 0.02F));
  if (!plain && random.chance(0.4F)) graph.set_constant(ops::kFactors, floats(random, by_channel(), -1, 3));
  const ops::Fused fused = any_end(random, graph, input, layer.output, plain);
  return graph.check(ops::with_fused_part(layer.op, fused), is_integer || !plain ? kExact : kRounding);
}

/// `input` is channels-last.
Layer conv(const Extents& input, int64_t filters, const ops::Window& window, int64_t group = 1) {
  Extents weights = {filters, input.back() / group};
  weights.insert(weights.end(), window.kernel_shape.begin(), window.kernel_shape.end());
  Extents output = {input.front()};
  for (const ops::WindowAxis& axis :
       window.resolve(std::span(input).subspan(1, input.size() - 2), window.kernel_shape)) {
    output.push_back(axis.output);
  }
  output.push_back(filters);
  return {ops::ConvLayer{window, group, true}, input, weights, output, filters, count_elements(weights) / filters};
}

ops::Window padded_3x3(int64_t stride = 1) {
  return {.kernel_shape = {3, 3}, .strides = {stride, stride}, .pads = {1, 1, 1, 1}};
}

/// Pads may exceed the window, and strides may skip input.
Layer any_conv(Random& random, int64_t channels, int64_t filters, int64_t group) {
  const size_t axes = random.chance(0.2F) ? 1 : 2;
  ops::Window window{.pads = Extents(2 * axes)};
  Extents input = {pick<int64_t>(random, {1, 1, 2, 3})};
  const bool is_padded = random.chance(0.7F);
  for (size_t axis = 0; axis < axes; ++axis) {
    window.kernel_shape.push_back(pick<int64_t>(random, {1, 1, 2, 3, 3, 5}));
    window.strides.push_back(pick<int64_t>(random, {1, 1, 2, 3}));
    window.dilations.push_back(pick<int64_t>(random, {1, 1, 1, 2, 3}));
    for (const size_t end : {axis, axes + axis}) {
      window.pads[end] = is_padded ? random.integer(0, 3) : 0;
    }
    const int64_t least = window.reach(axis, window.kernel_shape[axis]) - window.pads[axis] - window.pads[axes + axis];
    input.push_back(std::max<int64_t>(least, 1) + random.integer(0, axes == 1 ? 40 : 11));
  }
  if (random.chance(0.1F)) {
    window.auto_pad = pick(random, {ops::Window::AutoPad::kSameUpper, ops::Window::AutoPad::kSameLower});
    window.pads.clear();
  }
  input.push_back(channels);
  Layer layer = conv(input, filters, window, group);
  layer.computes_weights = random.chance(0.1F);
  return layer;
}

Layer matmul(const Extents& input, const Extents& weights, bool transposed, bool computed) {
  const int64_t columns = weights.back();
  const auto batch_of = [](const Extents& all) {
    return shape_of(std::span(all).first(std::max<size_t>(all.size(), 2) - 2));
  };
  Extents output = extents_of(broadcast(batch_of(input), batch_of(weights)));
  if (input.size() > 1) output.push_back(input[input.size() - 2]);
  output.push_back(columns);
  Extents stored = weights;
  if (transposed) std::swap(stored.back(), stored[stored.size() - 2]);
  return {ops::MatMulLayer{transposed}, input, stored, output, columns, input.back(), computed};
}

/// Checks `count` layers of at most `most_macs` each, and returns the kernels that ran.
Names check_drawn(uint64_t seed, int count, int64_t most_macs, float integer_share, Layer (*draw)(Random&)) {
  Random random(seed);
  Names seen;
  while (count > 0 && !::testing::Test::HasFailure()) {
    const Layer layer = draw(random);
    if (count_elements(layer.output) * layer.products > most_macs) continue;
    seen.insert(check_with_random_numbers(random, layer, random.chance(integer_share)));
    --count;
  }
  return seen;
}

/// Which of two codes stands at a position. The alternating ones make the most of a Winograd transform.
enum class Pattern { kFirst, kSecond, kCheckers, kRows, kColumns, kPairs, kCentre };

/// The lowest and highest codes in a pattern over the axes `y_axis` and the next.
Tensor extremes(DType dtype, const Extents& extents, size_t y_axis, Pattern pattern) {
  const Extents strides = strides_of(extents);
  const int64_t row_stride = strides[y_axis];
  const int64_t pixel_stride = strides[y_axis + 1];
  const int64_t height = extents[y_axis];
  const int64_t width = extents[y_axis + 1];
  const IntegerRange range = range_of(dtype);
  TensorDraft draft(dtype, extents);
  int64_t index = 0;
  for (std::byte& code : draft.bytes()) {
    const int64_t y = index / row_stride % height;
    const int64_t x = index++ / pixel_stride % width;
    const int64_t choices[] = {0, 1, y + x, y, x, y / 2 + x / 2, y == 1 && x == 1 ? 1 : 0};
    code = static_cast<std::byte>(choices[static_cast<size_t>(pattern)] % 2 == 0 ? range.lowest : range.highest);
  }
  return draft.finish();
}

/// Both operands hold only the ends of their ranges, and their zero points lie at an end or in the middle.
std::string check_with_extremes(Random& random, const Layer& layer) {
  const auto any_pattern = [&] { return static_cast<Pattern>(random.integer(0, random.chance(0.4F) ? 1 : 6)); };
  const auto far_zero_point = [&](DType dtype) {
    return range_of(dtype).lowest + pick<int64_t>(random, {0, 128, 255});
  };
  const DType input = any_codes(random);
  const DType weights = any_codes(random);
  LayerGraph graph;
  graph.set_input(ops::kData, extremes(input, layer.input, 1, any_pattern()));
  graph.set_constant(ops::kWeights, extremes(weights, layer.weights, 2, any_pattern()));
  graph.set_constant(ops::kWeightZeroPoints, Tensor::scalar(far_zero_point(weights)).cast(weights));
  return graph.check(ops::with_fused_part(layer.op, {.input_zero_point = far_zero_point(input)}), kExact);
}

TEST(LayerKernels, Convolutions) {
  Names seen = check_drawn(1, 250, 600'000, 0.6F, [](Random& random) {
    const int64_t channels = any_channels(random);
    return any_conv(random, channels, std::max<int64_t>(any_channels(random), 2), 1);
  });
  seen.erase("winograd");
  seen.erase("pointwise");
  EXPECT_EQ(seen, Names{"conv"});
}

TEST(LayerKernels, GroupedConvolutions) {
  Names seen = check_drawn(2, 120, 400'000, 0.6F, [](Random& random) {
    const int64_t group = pick<int64_t>(random, {2, 3, 8});
    const int64_t channels = pick<int64_t>(random, {1, 2, 3, 4, 9, 19});
    return any_conv(random, group * channels, group * pick<int64_t>(random, {2, 3, 8, 16, 17, 35}), group);
  });
  seen.erase("pointwise");
  EXPECT_EQ(seen, Names{"conv"});
}

TEST(LayerKernels, PointwiseConvolutions) {
  const Names seen = check_drawn(3, 100, 1'000'000, 0.6F, [](Random& random) {
    const int64_t group = pick<int64_t>(random, {1, 1, 1, 2});
    const Extents input = {random.integer(1, 2), random.integer(1, 20), random.integer(1, 20),
                           group * any_channels(random)};
    return conv(input, group * std::max<int64_t>(any_channels(random), 2), {.kernel_shape = {1, 1}}, group);
  });
  EXPECT_EQ(seen, Names{"pointwise"});
}

TEST(LayerKernels, DepthwiseConvolutions) {
  const Names seen = check_drawn(4, 160, 200'000, 0.6F, [](Random& random) {
    const int64_t channels = any_channels(random);
    if (random.chance(0.5F)) return any_conv(random, channels, channels, channels);
    const Extents input = {random.integer(1, 2), random.integer(1, 20), random.integer(1, 30), channels};
    const int64_t side = pick<int64_t>(random, {3, 3, 5, 7});
    ops::Window window = padded_3x3(random.integer(1, 2));
    window.kernel_shape = {side, side};
    window.pads.assign(4, side / 2);
    return conv(input, channels, window, channels);
  });
  EXPECT_EQ(seen, Names{"depthwise"});
}

Layer any_winograd_conv(Random& random) {
  const auto any_depth = [&] { return pick<int64_t>(random, {16, 16, 17, 19, 24, 32, 47, 64, 130, 257, 600}); };
  ops::Window window{.kernel_shape = {3, 3}, .pads = {1, 1, 1, 1}};
  const bool is_uneven = random.chance(0.5F);
  for (int64_t& pad : window.pads) {
    if (is_uneven) pad = random.integer(0, 3);
  }
  const auto any_size = [&](size_t axis) {
    const int64_t size = random.integer(1, random.chance(0.5F) ? 30 : 9);
    return std::max(size, 3 - window.pads[axis] - window.pads[2 + axis]);
  };
  const Extents input = {pick<int64_t>(random, {1, 1, 2, 3}), any_size(0), any_size(1), any_depth()};
  Layer layer = conv(input, any_depth(), window);
  layer.wants_small_weights = random.chance(0.7F);
  return layer;
}

TEST(LayerKernels, Dense3x3IntegerConvolutions) {
  EXPECT_EQ(check_drawn(5, 160, 25'000'000, 1, any_winograd_conv), (Names{"conv", "winograd"}));
}

/// One row of 32 weights, for 16 columns, on inputs that drive each weight to the end of its sign and to the other.
std::string products_for(const std::vector<int8_t>& row) {
  std::vector<int8_t> weights;
  std::vector<uint8_t> inputs;
  for (const bool drives_up : {true, false}) {
    for (size_t i = 0; i < 32; ++i) {
      inputs.push_back((row[i % row.size()] > 0) == drives_up ? 255 : 0);
    }
  }
  for (size_t i = 0; i < 32; ++i) {
    weights.insert(weights.end(), 16, row[i % row.size()]);
  }
  LayerGraph graph;
  graph.set_input(ops::kData, Tensor::of({2, 32}, inputs));
  graph.set_constant(ops::kWeights, Tensor::of({32, 16}, weights));
  graph.check(ops::MatMulLayer{}, kExact);
  const std::vector<int32_t> zero_points(16, 0);
  const kernels::WeightView view{reinterpret_cast<const std::byte*>(weights.data()), kernels::Element::kInt8,
                                 zero_points.data(), 1, 16};
  return std::to_string(examine(view, {.columns = 16, .channels = 32}).lane_steps);
}

TEST(LayerKernels, LanesHoldTheirLargestSumsAndNoLarger) {
  EXPECT_EQ(products_for({65, 64}), "0");
  EXPECT_EQ(products_for({-65, -64}), "0");
  EXPECT_EQ(products_for({-128, 127}), "1");
  EXPECT_EQ(products_for({64, 64}), "2");
  EXPECT_EQ(products_for({64, 64, 0, 0, -64, 65, 0, 0}), "2");
  EXPECT_EQ(products_for({64, 64, 0, 0, -65, 65, 0, 0}), "1");
  EXPECT_EQ(products_for({-32, -32}), "4");
  EXPECT_EQ(products_for({16, -16}), "8");
  EXPECT_EQ(products_for({16, 17}), "4");
}

TEST(LayerKernels, Dense3x3ConvolutionsOfExtremeCodes) {
  Random random(6);
  for (const int64_t channels : {16, 64, 115, 130, 257, 460, 600, 917, 918, 1030, 3669}) {
    for (int round = 0; round < (channels <= 918 ? 10 : 3); ++round) {
      const int64_t size = channels <= 130 ? 16 : 8;
      const std::string kernel =
          check_with_extremes(random, conv({1, size, size - round % 2, channels}, 16, padded_3x3()));
      EXPECT_TRUE(kernel == "conv" || kernel == "winograd") << kernel;
    }
  }
}

// Their transformed weights would take more than an engine stores.
TEST(LayerKernels, LargeWinogradLayersTransformTheirWeightsAsTheyRun) {
  Random random(8);
  const Layer layer = conv({1, 12, 16, 701}, 675, padded_3x3());
  TensorDraft weights(DType::kInt8, layer.weights);
  for (int8_t& weight : weights.values<int8_t>()) {
    weight = static_cast<int8_t>(random.chance(0.1F) ? random.integer(-128, 127) : 0);
  }
  LayerGraph graph;
  graph.set_input(ops::kData, numbers(random, DType::kUint8, layer.input));
  graph.set_constant(ops::kWeights, weights.finish());
  EXPECT_EQ(graph.check(layer.op, kExact), "winograd");
}

// A Winograd transform scales the sums, so they overflow at a depth at which those of a plain convolution do not.
TEST(LayerKernels, Dense3x3ConvolutionsWithTheLargestSums) {
  for (const auto& [channels, kernel] : {std::pair{114, "winograd"}, {115, "conv"}, {3669, "conv"}}) {
    const int64_t size = channels < 200 ? 16 : 4;
    const Layer layer = conv({1, size, size, channels}, 16, padded_3x3());
    LayerGraph graph;
    graph.set_input(ops::kData, extremes(DType::kUint8, layer.input, 1, Pattern::kSecond));
    graph.set_constant(ops::kWeights, extremes(DType::kInt8, layer.weights, 2, Pattern::kFirst));
    EXPECT_EQ(graph.check(layer.op, kExact), kernel);
  }
}

TEST(LayerKernels, OtherConvolutionsOfExtremeCodes) {
  const std::vector<std::pair<Layer, std::string>> cases = {
      {conv({1, 2, 2, ops::kMostIntegerProducts}, 3, {.kernel_shape = {1, 1}}), "pointwise"},
      {conv({1, 5, 5, 3669}, 3, padded_3x3(2)), "conv"},
      {conv({1, 9, 9, 9}, 9, padded_3x3(), 9), "depthwise"},
      // Sums that a float would round, and the largest that int32 holds.
      {conv({1, 8, 38, 9}, 9, {.kernel_shape = {7, 37}}, 9), "depthwise"},
      {conv({1, 25, 1322, 2}, 2, {.kernel_shape = {25, 1321}}, 2), "depthwise"},
  };
  Random random(7);
  for (const auto& [layer, kernel] : cases) {
    for (int round = 0; round < 10; ++round) {
      EXPECT_EQ(check_with_extremes(random, layer), kernel);
    }
  }
}

TEST(LayerKernels, TheLargestSumFillsInt32) {
  for (const int64_t weight_zero_point : {0, 255}) {
    const Layer layer = matmul({2, ops::kMostIntegerProducts}, {ops::kMostIntegerProducts, 3}, false, false);
    LayerGraph graph;
    graph.set_input(ops::kData, extremes(DType::kUint8, layer.input, 0, Pattern::kSecond));
    graph.set_constant(ops::kWeights, extremes(DType::kUint8, layer.weights, 0, Pattern::kColumns));
    graph.set_constant(ops::kWeightZeroPoints, Tensor::scalar(weight_zero_point).cast(DType::kUint8));
    EXPECT_EQ(graph.check(layer.op, kExact), "matmul");
  }
}

// Sums take a quicker way to codes where nothing can leave int32 on it, and the plain one elsewhere.
TEST(LayerKernels, CodesSaturateAtAnyScale) {
  Random random(11);
  for (const float scale : {1e-3F, 1.0F, 400.0F, 1e6F, -1e6F, 3e38F, INFINITY, NAN}) {
    for (size_t kind = 0; kind < Activation::kNames.size(); ++kind) {
      LayerGraph graph;
      graph.set_input(ops::kData, numbers(random, DType::kUint8, {7, 40}));
      graph.set_constant(ops::kWeights, numbers(random, DType::kInt8, {40, 59}));
      graph.set_constant(ops::kScale, Tensor::scalar(scale));
      const ops::Fused fused{.activation = {static_cast<Activation::Kind>(kind), -3, 100},
                             .output_dtype = DType::kInt8,
                             .output_zero_point = -7};
      EXPECT_EQ(graph.check(ops::MatMulLayer{.fused = fused}, kExact), "matmul");
    }
  }
}

TEST(LayerKernels, MatrixProducts) {
  const Names seen = check_drawn(8, 200, 500'000, 0.6F, [](Random& random) {
    const int64_t depth = any_channels(random);
    const int64_t rows = pick<int64_t>(random, {1, 2, 5, 6, 7, 13, 50, 200});
    Extents input = pick<Extents>(random, {{}, {rows}, {rows}, {3, rows}, {2, 1, rows}, {2, 3, rows}});
    Extents weights = pick<Extents>(random, {{}, {}, {}, {1}, {3}, {2, 1}, {2, 3}});
    input.push_back(depth);
    weights.insert(weights.end(), {depth, any_channels(random)});
    const bool transposed = random.chance(0.5F);
    return matmul(input, weights, transposed, random.chance(0.4F));
  });
  EXPECT_EQ(seen, (Names{"batched matmul", "matmul"}));
}

TEST(LayerKernels, LayersOfSeveralBandsBlocksAndStrips) {
  const std::vector<Layer> layers = {
      conv({2, 130, 250, 3}, 5, padded_3x3(2)),
      conv({1, 40, 60, 64}, 4, padded_3x3()),
      conv({1, 60, 60, 32}, 6, {.kernel_shape = {2, 2}, .strides = {3, 3}}),
      conv({1, 4, 4, 130}, 300, padded_3x3(2)),
      conv({1, 45, 45, 64}, 19, {.kernel_shape = {1, 1}}),
      conv({1, 3, 700, 16}, 16, padded_3x3()),
      conv({1, 3000, 40}, 4, {.kernel_shape = {3}, .dilations = {2}}),
      conv({2, 40, 50, 24}, 24, padded_3x3(), 24),
      conv({1, 5, 400, 19}, 19, padded_3x3(2), 19),
      conv({1, 7, 7, 1100}, 1100, padded_3x3(), 1100),
      matmul({1, 520}, {520, 1000}, true, false),
      matmul({700, 130}, {130, 33}, false, true),
      matmul({2, 210, 32}, {2, 32, 150}, true, true),
  };
  Random random(9);
  for (const Layer& layer : layers) {
    EXPECT_NE(check_with_random_numbers(random, layer, true), "reference");
    EXPECT_NE(check_with_random_numbers(random, layer, false), "reference");
  }
  for (const Layer& layer : {conv({1, 56, 56, 32}, 32, padded_3x3()), conv({1, 7, 7, 256}, 272, padded_3x3())}) {
    EXPECT_NE(check_with_random_numbers(random, layer, true), "reference");
  }
}

/// Some trailing axes of `extents`, with some of them cut to one.
Extents any_broadcast_source(Random& random, const Extents& extents) {
  Extents source(extents.begin() + random.integer(0, std::ssize(extents)), extents.end());
  for (int64_t& size : source) {
    if (random.chance(0.4F)) size = 1;
  }
  return source;
}

TEST(LayerKernels, AffineLayersBroadcastTheirScaleAndBias) {
  Random random(10);
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    Extents extents(random.integer(0, 4));
    for (int64_t& size : extents) {
      size = pick<int64_t>(random, {1, 2, 3, 5, 8, 12, 19, 32, 130, 1023, 1030, 2500});
    }
    if (count_elements(extents) > 70'000) continue;
    const DType input = any_format(random);
    LayerGraph graph;
    graph.set_input(ops::kData, numbers(random, input, extents));
    for (const size_t index : {ops::kScale, ops::kBias}) {
      const float most = index == ops::kScale && input != DType::kFloat32 ? 0.03F : 2;
      const Tensor values = floats(random, any_broadcast_source(random, extents), -most, most);
      const int64_t choice = random.integer(0, 4);
      if (choice > 2) graph.set_input(index, values);
      if (choice == 1 || choice == 2) graph.set_constant(index, values);
    }
    EXPECT_EQ(graph.check(ops::AffineLayer{any_end(random, graph, input, extents, false)}, kExact), "affine");
  }
}

TEST(LayerKernels, EveryActivationOnEveryKindOfNumber) {
  std::vector<float> values = {NAN, INFINITY, -INFINITY, -0.0F, 1e-42F, 3e38F, -3e38F, 88.5F, 89, -87.5F, -104, 3e9F};
  for (int step = -1300; step <= 1300; ++step) {
    values.push_back(static_cast<float>(step) / 128);  // every other one is a tie at the scale below
  }
  for (size_t kind = 0; kind < Activation::kNames.size(); ++kind) {
    for (const DType output : {DType::kFloat32, DType::kUint8, DType::kInt8}) {
      ops::Fused fused{.activation = {static_cast<Activation::Kind>(kind), 0.25F, 0.5F}, .output_dtype = output};
      if (output != DType::kFloat32) {
        fused.output_scale = 1.0F / 64;
        fused.output_zero_point = 3;
      }
      LayerGraph graph;
      graph.set_input(ops::kData, Tensor::list(values));
      EXPECT_EQ(graph.check(ops::AffineLayer{fused}, kExact), "affine");
    }
  }
}

}  // namespace
}  // namespace edgewise::testing
