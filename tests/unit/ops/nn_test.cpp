#include "ops/evaluation.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/resize.hpp"
#include "ops/statement_cases.hpp"

namespace edgewise::testing {
namespace {

TEST(Convolution, ComputesSmallCases) {
  expect_results({
      {"y = Conv(float32[1, 1, 2, 3] {1, 2, 3, 4, 5, 6}, float32[1, 1, 2, 2] {1, 0, 0, -2}, float32[1] {10})",
       "float32[1, 1, 1, 2] {1, 0}"},
      {"y = Conv(float32[1, 1, 5] {1, 2, 3, 4, 5}, float32[1, 1, 2] {1, 10}) {strides = [2], dilations = [2], "
       "pads = [1, 2]}",
       "float32[1, 1, 3] {20, 42, 4}"},
      {"y = Conv(float32[1, 1, 3] {1, 2, 3}, float32[1, 1, 2] {1, 10}) {auto_pad = \"SAME_UPPER\"}",
       "float32[1, 1, 3] {21, 32, 3}"},
      {"y = Conv(float32[1, 1, 3] {1, 2, 3}, float32[1, 1, 2] {1, 10}) {auto_pad = \"SAME_LOWER\"}",
       "float32[1, 1, 3] {10, 21, 32}"},
      {"y = Conv(float32[2, 2, 1] {1, 2, 3, 4}, float32[4, 1, 1] {1, 2, 3, 4}) {group = 2}",
       "float32[2, 4, 1] {1, 2, 6, 8, 3, 6, 12, 16}"},
      {"y = Conv(float32[1, 1, 2, 2, 2] {1, 2, 3, 4, 5, 6, 7, 8}, float32[1, 1, 2, 1, 2] {1})",
       "float32[1, 1, 1, 2, 1] {14, 22}"},
      {"y = Conv(float32[0, 1, 3] {}, float32[2, 1, 2] {1}, float32[2] {1})", "float32[0, 2, 2] {}"},
      {"y = ConvTranspose(float32[1, 1, 2] {1, 2}, float32[1, 1, 3] {1, 10, 100}, float32[1] {1}) {strides = [2]}",
       "float32[1, 1, 5] {2, 11, 103, 21, 201}"},
      {"y = ConvTranspose(float32[1, 1, 2] {1, 2}, float32[1, 1, 3] {1, 10, 100}) {strides = [2], pads = [1, 1], "
       "output_padding = [1]}",
       "float32[1, 1, 4] {10, 102, 20, 200}"},
      {"y = ConvTranspose(float32[1, 1, 2] {1, 2}, float32[1, 1, 3] {1, 10, 100}) {strides = [2], "
       "auto_pad = \"SAME_UPPER\"}",
       "float32[1, 1, 4] {1, 10, 102, 20}"},
      {"y = ConvTranspose(float32[1, 1, 2] {1, 2}, float32[1, 1, 3] {1, 10, 100}) {strides = [2], output_shape = [6]}",
       "float32[1, 1, 6] {1, 10, 102, 20, 200, 0}"},
  });
}

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int64_t i = 0; i < a.count(); ++i) {
    sum += a.values<double>()[i] * b.values<double>()[i];
  }
  return sum;
}

// <Conv(x), y> = <x, ConvTranspose(y)>, on maps that take several blocks of windows.
TEST(Convolution, IsTheAdjointOfItsTranspose) {
  Random random(1);
  const ops::Window window = {.strides = {2, 1}, .dilations = {1, 2}, .pads = {1, 0, 1, 3}};
  const Tensor x = random_tensor(random, DType::kFloat64, {2, 64, 33, 21});
  const Tensor weights = random_tensor(random, DType::kFloat64, {6, 32, 3, 3});
  const Tensor y = random_tensor(random, DType::kFloat64, {2, 6, 17, 20});
  const Tensor forward = evaluate(ops::Conv{window, 2}, {x, weights});
  const Tensor backward = evaluate(ops::ConvTranspose{window, 2}, {y, weights});
  ASSERT_EQ(forward.extents(), y.extents());
  ASSERT_EQ(backward.extents(), x.extents());
  EXPECT_NEAR(dot(forward, y), dot(x, backward), 1e-8);
}

TEST(MatrixProduct, ComputesSmallCases) {
  expect_results({
      {"y = MatMul(float32[5] {1, 2, 3, 4, 5}, float32[5] {5, 4, 3, 2, 1})", "float32[] {35}"},
      {"y = MatMul(float32[2, 1, 1, 2] {1, 2, 3, 4}, float32[2, 2, 1] {1, 10, 100, 1000})",
       "float32[2, 2, 1, 1] {21, 2100, 43, 4300}"},
      {"y = MatMul(float32[2] {1, 2}, float32[2, 2, 2] {1, 2, 3, 4, 5, 6, 7, 8})", "float32[2, 2] {7, 10, 19, 22}"},
      {"y = MatMul(float32[2, 0] {}, float32[0, 1] {})", "float32[2, 1] {0}"},
      {"y = MatMul(int64[2] {9007199254740993, -1}, int64[2] {1, 2})", "int64[] {9007199254740991}"},
      {"y = Gemm(float32[2, 1] {1, 2}, float32[2, 2] {1, 2, 3, 4}, float32[2] {10, 20}) {transA = 1, transB = 1, "
       "alpha = 2, beta = 0.5}",
       "float32[1, 2] {15, 32}"},
      {"y = Gemm(int32[2, 1] {1, -2}, int32[1, 2] {3, 4}, int32[2, 1] {10, 20})", "int32[2, 2] {13, 14, 14, 12}"},
  });
}

TEST(Pooling, ComputesSmallCases) {
  expect_results({
      {"y = MaxPool(int8[1, 1, 3] {-5, -128, -7}) {kernel_shape = [2], pads = [1, 1]}",
       "int8[1, 1, 4] {-5, -5, -7, -7}"},
      {"y = MaxPool(float32[1, 1, 4] {1, 9, 3, 4}) {kernel_shape = [2], dilations = [2]}", "float32[1, 1, 2] {3, 9}"},
      {"y = MaxPool(float32[1, 2, 2] {1, 9, 3, 4}) {kernel_shape = [2], channels_last = 1}", "float32[1, 1, 2] {3, 9}"},
      {"m, y = MaxPool(float32[1, 2, 2, 2] {1, 9, 3, 4, 1, 2, 8, 8}) {kernel_shape = [2, 2]}",
       "int64[1, 2, 1, 1] {1, 6}"},
      {"m, y = MaxPool(float32[1, 2, 2, 2] {1, 9, 3, 4, 1, 2, 8, 8}) {kernel_shape = [2, 2], storage_order = 1}",
       "int64[1, 2, 1, 1] {2, 5}"},
      // A second window would start in the trailing padding.
      {"y = AveragePool(float32[1, 1, 2] {1, 3}) {kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1}",
       "float32[1, 1, 1] {2}"},
      // The last window holds one element and one pad, and its third tap is past both.
      {"y = AveragePool(float32[1, 1, 4] {1, 2, 3, 4}) {kernel_shape = [3], strides = [2], pads = [1, 1], "
       "ceil_mode = 1, count_include_pad = 1}",
       "float32[1, 1, 3] {1, 3, 2}"},
      {"y = GlobalAveragePool(float32[1, 2, 1, 2] {1, 2, 3, 6})", "float32[1, 2, 1, 1] {1.5, 4.5}"},
      {"y = GlobalMaxPool(uint8[1, 2, 2] {1, 255, 3, 0})", "uint8[1, 2, 1] {255, 3}"},
  });
}

TEST(Normalization, ComputesSmallCases) {
  expect_results({
      {"y = BatchNormalization(float32[1, 2, 2] {1, 3, 2, 8}, float32[2] {2, 1}, float32[2] {0, 5}, float32[2] {1, 2}, "
       "float32[2] {3, 8}) {epsilon = 1}",
       "float32[1, 2, 2] {0, 2, 5, 7}"},
      {"y = LayerNormalization(float32[2, 2] {1, 3, 8, 0}, float32[2] {2, 3}, float32[2] {1, 0}) {epsilon = 0}",
       "float32[2, 2] {-1, 3, 3, -3}"},
      {"n, y = LayerNormalization(float32[2, 2] {1, 3, 8, 0}, float32[2] {1}) {axis = 0}", "float32[1, 1] {3}"},
      {"n, m, y = LayerNormalization(float32[2, 2] {1, 3, 8, 0}, float32[2] {1}) {epsilon = 0}",
       "float32[2, 1] {1, 0.25}"},
      {"y = InstanceNormalization(float32[1, 2, 2] {1, 3, 8, 0}, float32[2] {2, 3}, float32[2] {1, 0}) {epsilon = 0}",
       "float32[1, 2, 2] {-1, 3, 3, -3}"},
      {"y = LRN(float32[1, 3, 1] {1, 2, 3}) {size = 2, alpha = 2, beta = 1, bias = 3}",
       "float32[1, 3, 1] {0.125, 0.125, 0.25}"},
      {"y = Softmax(float32[2, 2] {1000, 0, 1000, 1.0986123}) {axis = 0}", "float32[2, 2] {0.5, 0.25, 0.5, 0.75}"},
      {"y = Softmax(float32[1, 2, 2] {7}) {axis = 1, flatten = 1}", "float32[1, 2, 2] {0.25}"},
      {"y = LogSoftmax(float32[2] {3, 3})", "float32[2] {-0.6931472}"},
  });
}

TEST(Resizing, ComputesEveryMode) {
  expect_results({
      {"y = Resize(int8[1, 2] {-128, 127}, _, float32[2] {2, 2})",
       "int8[2, 4] {-128, -128, 127, 127, -128, -128, 127, 127}"},
      {"y = Resize(float32[4] {1, 2, 3, 4}, _, _, int64[1] {2})", "float32[2] {1, 3}"},
      {"y = Resize(float32[4] {1, 2, 3, 4}, _, _, int64[1] {2}) {nearest_mode = \"round_prefer_ceil\"}",
       "float32[2] {2, 4}"},
      {"y = Resize(float32[6] {0, 1, 2, 3, 4, 5}, _, float32[1] {0.33333334}) {nearest_mode = \"floor\", "
       "coordinate_transformation_mode = \"asymmetric\"}",
       "float32[2] {0, 3}"},
      {"y = Resize(float32[2] {0, 4}, _, float32[1] {2}) {mode = \"linear\"}", "float32[4] {0, 1, 3, 4}"},
      {"y = Resize(uint8[2] {0, 5}, _, float32[1] {2}) {mode = \"linear\"}", "uint8[4] {0, 1, 4, 5}"},
      {"y = Resize(float32[2] {0, 3}, _, _, int64[1] {4}) {mode = \"linear\", "
       "coordinate_transformation_mode = \"align_corners\"}",
       "float32[4] {0, 1, 2, 3}"},
      {"y = Resize(float32[2] {1, 3}, _, _, int64[1] {1}) {mode = \"linear\", "
       "coordinate_transformation_mode = \"pytorch_half_pixel\"}",
       "float32[1] {1}"},
      {"y = Resize(float32[3] {0, 1, 2}, _, float32[1] {0.5}) {mode = \"linear\", "
       "coordinate_transformation_mode = \"half_pixel_symmetric\"}",
       "float32[1] {1}"},
      {"y = Resize(float32[3] {0, 2, 4}, float32[2] {0.25, 1.25}, _, int64[1] {3}) {mode = \"linear\", "
       "coordinate_transformation_mode = \"tf_crop_and_resize\", extrapolation_value = 9}",
       "float32[3] {1, 3, 9}"},
      {"y = Resize(float32[4] {0, 8, 0, 0}, _, float32[1] {0.5}) {mode = \"linear\", antialias = 1}",
       "float32[2] {3, 1}"},
      {"y = Resize(float32[4] {0, 32, 0, 0}, _, float32[1] {0.5}) {mode = \"cubic\"}", "float32[2] {19, -3}"},
      {"y = Resize(float32[4] {0, 35, 0, 0}, _, float32[1] {0.5}) {mode = \"cubic\", exclude_outside = 1}",
       "float32[2] {19, -3}"},
      {"y = Resize(float32[2, 4] {1, 2, 3, 4, 5, 6, 7, 8}, _, _, int64[2] {3, 1}) {axes = [-1, 0], "
       "keep_aspect_ratio_policy = \"not_larger\"}",
       "float32[1, 2] {1, 3}"},
  });
}

TEST(Resizing, GivesOneTapWhereAPositionFallsOnAPixel) {
  const ops::Resize resize = {.mode = ops::Resize::Mode::kCubic, .coordinates = ops::Resize::Coordinates::kAsymmetric};
  const Tensor scales = Tensor::list<float>({1, 2});
  const std::vector<ops::ResizeAxis> taps = resize.taps({3, 5}, nullptr, &scales, nullptr);
  EXPECT_EQ(taps[0][1].size(), 1U);
  ASSERT_EQ(taps[1][4].size(), 1U);
  EXPECT_EQ(taps[1][4][0].index, 2);
  EXPECT_EQ(taps[1][5].size(), 4U);
}

TEST(NetworkOperators, FollowOpenSizes) {
  const char* image = "x: float32[N, 4, H, W]";
  expect_inferred({
      {image, "y = Conv(x, float32[6, 2, 3, 3] {1}) {group = 2, strides = [2, 1], pads = [1, 1, 1, 1]}",
       "float32[N, 6, floordiv(H + 1, 2), W]"},
      {image, "y = ConvTranspose(x, float32[4, 3, 4, 1] {1}) {strides = [2, 1], pads = [1, 0, 1, 0]}",
       "float32[N, 3, 2 * H, W]"},
      {image, "y = MaxPool(x) {kernel_shape = [2, 3], strides = [2, 1], ceil_mode = 1}",
       "float32[N, 4, floordiv(H + 1, 2), W - 2]"},
      {image, "y = GlobalAveragePool(x)", "float32[N, 4, 1, 1]"},
      {image, "y = Resize(x, _, float32[4] {1, 1, 2, 0.25})", "float32[N, 4, 2 * H, floordiv(W, 4)]"},
      {image, "s = Shape(x)\ny = Resize(float32[1, 1, 2, 2] {0}, _, _, s)", "float32[N, 4, H, W]"},
      {image, "y = MatMul(x, float32[7, 3] {1})", "float32[N, 4, H, 3]"},
      {"x: float32[*]", "y = Conv(x, float32[6, 2, 3, 3] {1})", "float32[*]"},
  });
  const Graph graph = graph_of_statement("x: float32[H]", "y = Resize(x, _, float32[1] {0.7})");
  EXPECT_TRUE(graph.sorted_nodes().back()->output(0)->shape()->front().has_unknown());
}

TEST(NetworkOperators, CountTheirOwnMacs) {
  expect_macs({
      {"x: float32[N, 4, 5, 5]", "y = Conv(x, float32[6, 2, 3, 3] {1}) {group = 2}", "972 * N"},
      {"x: float32[N, 4, 5, 5]", "y = ConvTranspose(x, float32[4, 3, 2, 2] {1}) {strides = [2, 2]}", "1200 * N"},
      {"x: float32[N, 2, 3]", "y = MatMul(x, float32[3, 5] {1})", "30 * N"},
      {"x: float32[3, N]", "y = Gemm(x, float32[3, 5] {1}) {transA = 1}", "15 * N"},
  });
}

TEST(NetworkOperators, RefuseWhatCannotRun) {
  const char* x = "x: float32[1, 4, 5], w: float32[2, 4, 3]";
  expect_refused({
      {x, "y = Conv(x, w) {group = 2}", "channels of the input"},
      {x, "y = Conv(x, w) {group = 0}", "'group' must be positive"},
      {x, "y = Conv(x, float32[3, 2, 3] {1}) {group = 2}", "2 groups"},
      {x, "y = Conv(x, w) {strides = [0]}", "'strides' holds 0"},
      {x, "y = Conv(x, w) {pads = [1]}", "'pads' must have 2 values"},
      {x, "y = Conv(x, w) {pads = [-1, 0]}", "'pads' holds -1"},
      {x, "y = Conv(x, w) {dilations = [9223372036854775807]}", "'dilations' holds"},
      {x, "y = Conv(x, w) {dilations = [3]}", "does not fit"},
      {x, "y = Conv(x, w) {kernel_shape = [2]}", "'kernel_shape' is 2"},
      {x, "y = Conv(x, w, float32[3] {0})", "length of the bias"},
      {x, "y = Conv(x, int8[2, 4, 3] {1})", "must be float32"},
      {x, "y = ConvTranspose(x, w)", "channels of the input"},
      {x, "y = ConvTranspose(x, float32[4, 1, 1] {1}) {pads = [3, 3]}", "would have size -1"},
      {x, "y = MaxPool(x)", "'kernel_shape' has 0"},
      {x, "y = MaxPool(x) {kernel_shape = [2], pads = [2, 0]}", "smaller than the window"},
      {x, "y, i = MaxPool(x) {kernel_shape = [2], channels_last = 1}", "indices"},
      {"x: int8[1, 1, 2]", "y = AveragePool(x) {kernel_shape = [2]}", "float type"},
      {x, "y = MatMul(x, w)", "cannot be multiplied"},
      {"a: float32[1, 2]", "y = Gemm(a, a, float32[3] {0}) {transB = 1}", "does not broadcast"},
      {x, "y = LayerNormalization(x, float32[4] {1})", "does not broadcast"},
      {x, "p = float32[5] {1}\ny = BatchNormalization(x, p, p, p, p)", "the channels"},
      {x, "y = LRN(x)", "'size' must be given"},
      {x, "y = Softmax(x) {axis = 3}", "axis 3"},
      {x, "y = Resize(x)", "either scales or sizes"},
      {x, "y = Resize(x, _, float32[2] {1})", "number of axes"},
      {x, "y = Resize(x, _, float32[3] {1, 1, 0})", "must be positive"},
      {x, "y = Resize(x, _, float32[3] {1, 1, 1e30})", "would have"},
      {x, "y = Resize(x, _, _, int64[3] {1, 4, -1})", "cannot be resized"},
      {"x: float32[0]", "y = Resize(x, _, _, int64[1] {2})", "cannot be resized"},
      {x, "y = Resize(x, _, float32[2] {1}) {axes = [2, -1]}", "twice"},
      {x, "y = Resize(x, _, float32[3] {1}) {coordinate_transformation_mode = \"tf_crop_and_resize\"}", "roi"},
  });
}

}  // namespace
}  // namespace edgewise::testing
