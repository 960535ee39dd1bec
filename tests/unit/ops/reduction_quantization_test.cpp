#include "ops/statement_cases.hpp"

namespace edgewise::testing {
namespace {

TEST(Reduction, ComputesEveryKind) {
  expect_results({
      {"y = ReduceSum(float32[2, 2, 2] {1, 2, 3, 4, 5, 6, 7, 8}, int64[2] {-1, 0})", "float32[1, 2, 1] {14, 22}"},
      {"y = ReduceMean(float32[2, 2] {1, 2, 3, 6}, int64[1] {0}) {keepdims = 0}", "float32[2] {2, 4}"},
      {"y = ReduceMean(int32[2] {-3, -4})", "int32[1] {-3}"},
      {"y = ReduceL1(int32[2] {-3, 4})", "int32[1] {7}"},
      {"y = ReduceL2(float32[2] {-3, 4}) {keepdims = 0}", "float32[] {5}"},
      {"y = ReduceLogSum(float32[2] {0.5, 1.5})", "float32[1] {0.6931472}"},
      {"y = ReduceLogSumExp(float32[2] {1000, 1000})", "float32[1] {1000.6931}"},
      {"y = ReduceMax(int64[2] {9007199254740992, 9007199254740993})", "int64[1] {9007199254740993}"},
      {"y = ReduceMin(bool[2, 2] {1, 0, 1, 1}, int64[1] {1})", "bool[2, 1] {0, 1}"},
      {"y = ReduceProd(int64[3] {2, -3, 4})", "int64[1] {-24}"},
      {"y = ReduceSumSquare(float32[2] {2, -3}) {noop_with_empty_axes = 1}", "float32[2] {4, 9}"},
      {"y = ReduceSum(float32[2] {2, -3}, int64[0] {})", "float32[1] {-1}"},
      {"y = ReduceProd(float32[2, 0] {}, int64[1] {1})", "float32[2, 1] {1}"},
      {"y = ReduceMax(int8[0] {})", "int8[1] {-128}"},
      {"y = ArgMax(float32[2, 3] {1, 5, 5, 7, 0, 7}) {axis = -1}", "int64[2, 1] {1, 0}"},
      {"y = ArgMax(float32[2, 3] {1, 5, 5, 7, 0, 7}) {axis = 1, select_last_index = 1}", "int64[2, 1] {2, 2}"},
      {"y = ArgMin(int8[2, 3] {1, 5, 5, 7, 0, 7}) {keepdims = 0}", "int64[3] {0, 1, 0}"},
  });
}

TEST(Reduction, FollowsOpenSizes) {
  expect_inferred({
      {"x: float32[N, 4, H]", "y = ReduceMean(x, int64[1] {1}) {keepdims = 0}", "float32[N, H]"},
      {"x: float32[N, 4, H]", "y = ArgMax(x) {axis = 1}", "int64[N, 1, H]"},
      {"x: float32[N], axes: int64[1]", "y = ReduceSum(x, axes) {keepdims = 0}", "float32[]"},
      {"x: float32[N], axes: int64[K]", "y = ReduceSum(x, axes) {keepdims = 0}", "float32[*]"},
  });
}

TEST(Reduction, RefusesWhatCannotRun) {
  expect_refused({
      {"x: float32[2, 3]", "y = ReduceSum(x, int64[1] {2})", "axis 2"},
      {"x: float32[2, 3]", "y = ReduceSum(x, int64[2] {1, -1})", "twice"},
      {"x: float32[2, 3]", "y = ReduceSum(x, float32[1] {1})", "integers"},
      {"x: bool[2]", "y = ReduceSum(x)", "bool"},
      {"x: float32[0, 3]", "y = ArgMax(x)", "no element"},
  });
}

TEST(LinearQuantization, RoundsToEvenAndSaturates) {
  expect_results({
      {"y = QuantizeLinear(float32[5] {1, 3, 5, -1000, 1000}, float32[] {2}, int8[] {1})",
       "int8[5] {1, 3, 3, -128, 127}"},
      {"y = QuantizeLinear(float32[2] {-1, 300}, float32[1] {1}) {axis = 7}", "uint8[2] {0, 255}"},
      {"y = QuantizeLinear(float32[2] {-1e9, 300}, float32[] {1}) {output_dtype = 5}", "int16[2] {-32768, 300}"},
      // The quotient is 2.5 in float32, and a little more in double.
      {"y = QuantizeLinear(float32[1] {1.75}, float32[] {0.7})", "uint8[1] {2}"},
      {"y = QuantizeLinear(float32[3] {-1, 0, 1}, float32[] {0}, int8[] {0})", "int8[3] {-128, -128, 127}"},
      {"y = QuantizeLinear(float32[2, 2] {4}, float32[2] {1, 2}, uint8[2] {0, 10}) {axis = 0}",
       "uint8[2, 2] {4, 4, 12, 12}"},
      {"y = QuantizeLinear(float32[2, 3] {8}, float32[2, 2] {1, 2, 4, 8}) {block_size = 2}",
       "uint8[2, 3] {8, 8, 4, 2, 2, 1}"},
      {"y = DequantizeLinear(uint8[2, 2] {0, 0, 255, 255}, float32[2] {1, 0.5}, uint8[2] {128, 1})",
       "float32[2, 2] {-128, -0.5, 127, 127}"},
      {"y = DequantizeLinear(int32[1] {-2147483648}, float32[] {1}, int32[] {2147483647})", "float32[1] {-4294967296}"},
      {"y = DequantizeLinear(int8[3, 2] {1}, float16[2, 2] {1, 2, 3, 4}) {axis = 0, block_size = 2}",
       "float16[3, 2] {1, 2, 1, 2, 3, 4}"},
      {"y = DequantizeLinear(int8[1] {3}, float32[] {0.5}) {output_dtype = 10}", "float16[1] {1.5}"},
  });
}

TEST(IntegerProducts, AreExact) {
  expect_results({
      {"y = MatMulInteger(uint8[1, 4] {255}, int8[4, 1] {127})", "int32[1, 1] {129540}"},
      {"y = MatMulInteger(uint8[2, 2] {1, 2, 3, 4}, int8[2, 2] {5, 6, 7, 8}, uint8[2] {1, 2}, int8[2] {5, 0})",
       "int32[2, 2] {2, 8, 4, 22}"},
      // Padding stands for the zero point, and so adds nothing.
      {"y = ConvInteger(uint8[1, 1, 2] {11, 12}, int8[2, 1, 2] {1, 2, 3, 4}, uint8[] {10}, int8[2] {0, 3}) "
       "{pads = [1, 0]}",
       "int32[1, 2, 2] {2, 5, 1, 2}"},
  });
  expect_macs({
      {"x: uint8[N, 4]", "y = MatMulInteger(x, int8[4, 3] {1})", "12 * N"},
      {"x: uint8[N, 4, 5]", "y = ConvInteger(x, int8[2, 4, 3] {1})", "72 * N"},
  });
}

TEST(LinearQuantization, RefusesWhatCannotRun) {
  const char* inputs = "x: float32[N, 3], q: int8[N, 3]";
  expect_refused({
      {inputs, "y = QuantizeLinear(x, float32[2] {1})", "a scale along axis 1"},
      {inputs, "y = QuantizeLinear(x, float32[3] {1}, int8[] {0})", "the zero point"},
      {inputs, "y = QuantizeLinear(x, float32[] {1}, int8[3] {0})", "the zero point"},
      {inputs, "y = QuantizeLinear(x, float32[] {1}, int32[] {0})", "up to 16 bits"},
      {inputs, "y = QuantizeLinear(x, float32[2, 3] {1}) {block_size = 2}", "blocks of 2"},
      {inputs, "y = DequantizeLinear(q, float32[3] {1}) {axis = 2}", "axis 2"},
      {inputs, "y = DequantizeLinear(q, float32[] {1}, uint8[] {0})", "must be int8"},
      {inputs, "y = DequantizeLinear(x, float32[] {1})", "the codes must be"},
      {inputs, "y = MatMulInteger(x, int8[3, 1] {1})", "int8 or uint8"},
      {inputs, "y = MatMulInteger(q, int8[3, 2] {1}, _, int8[3] {0})", "does not broadcast"},
  });
}

}  // namespace
}  // namespace edgewise::testing
