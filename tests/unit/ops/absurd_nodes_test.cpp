// Nodes that state sizes which no bytes back, and bad nodes that hide behind an input of unknown rank.

#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "ir/patch.hpp"
#include "ops/statement_cases.hpp"

namespace edgewise::testing {
namespace {

TEST(AbsurdNodes, AreRefusedPastALimit) {
  expect_refused({
      {"x: float32[1, C, 2], p: float32[C]", "y = GroupNormalization(x, p, p) {num_groups = 8589934592}",
       "8589934592 groups, but the limit is"},
      {"x: float32[1, 1, H, W], w: float32[1, 1, A, B], o: float32[1, C, P, Q]",
       "y = DeformConv(x, w, o) {kernel_shape = [100000, 100000]}", "10000000000 taps"},
      {"m: float32[1, 2, 3], s: int64[4194304]", "y = AffineGrid(m, s)", "4 or 5 entries"},
      {"x: float32[1], s: int64[68719476736]", "y = Reshape(x, s)", "68719476736 axes or parts"},
      {"x: float32[1, 1, 2], w: float32[1, 1, 2]",
       "y = ConvTranspose(x, w) {output_padding = [4611686018427387904], output_shape = [3]}",
       "'output_padding' holds"},
      {"x: int8[1, H, W, 1], w: int8[1, 1, 1, 1]", "y = ShiftLayer(x, w) {pools = 1, kernel_shape = [100000, 100000]}",
       "10000000000 taps"},
      {"image: uint8[1], x: float32[1]",
       "y = DataflowRegion(image, x) {output_dtypes = [99], output_ranks = [1], output_extents = [1]}",
       "element type 99"},
      {"image: uint8[1], x: float32[1]",
       "y = DataflowRegion(image, x, _, x) {output_dtypes = [1], output_ranks = [1], output_extents = [1]}",
       "input 2 is missing"},
  });
  expect_bad_input([] { result_of_statement("y = Unique(float32[68719476736, 0] {}) {axis = 0}"); }, "empty entries");
  expect_bad_input(
      [] { result_of_statement("s = SplitToSequence(float32[68719476736, 0] {})\ny = SequenceLength(s)"); },
      "68719476736 parts");

  std::string einsum = "y = Einsum(x";
  for (int i = 0; i < 256; ++i) {
    einsum += ", x";
  }
  einsum += ")";
  expect_bad_input([&] { graph_of_statement("x: float32[]", einsum); }, "257 inputs, but the limit is");
}

TEST(AbsurdNodes, SkipWorkThatChangesNothing) {
  expect_results({
      {"y = GatherND(int64[0] {}, int64[68719476736, 0] {})", "int64[68719476736, 0] {}"},
      {"y = ScatterND(int64[0] {}, int64[68719476736, 0] {}, int64[68719476736, 0] {})", "int64[0] {}"},
      {"r = RNN(float32[0, 68719476736, 1] {}, float32[1, 1, 1] {1}, float32[1, 1, 1] {1})\ny = Shape(r)",
       "int64[4] {0, 1, 68719476736, 1}"},
      // Of the 6000 samples along each axis, those at -1, 0, 1 and 2 meet the image.
      {"y = RoiAlign(float32[1, 1, 2, 2] {36000000}, float32[1, 4] {-3000, -3000, 3000, 3000}, int64[1] {0})",
       "float32[1, 1, 1, 1] {16}"},
  });
}

TEST(AbsurdNodes, AreNotExpandedIntoHugeTables) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"x: float32[1]", "y = Pad(x, int64[2] {68719476736, 0}) {mode = \"wrap\"}"},
      {"x: float32[1]", "y = Resize(x, _, _, int64[1] {68719476736})"},
      {"x: float32[1, 68719476736, H, W]", "y = DepthToSpace(x) {blocksize = 2, mode = \"CRD\"}"},
      {"x: float32[1], s: int64[4194304]", "y = Reshape(x, s) {allowzero = 1}"},
      {"x: float32[1, N]", "y = STFT(x, int64[] {1}, _, int64[] {68719476736})"},
      {"x: float32[T, 1, H], r: float32[1, H, H]", "y = RNNLayer(x, r) {hidden_size = 68719476736}"},
  };
  for (const auto& [inputs, statement] : cases) {
    Graph graph = graph_of_statement(inputs, statement);
    const Node& node = *graph.sorted_nodes().back();
    Patch patch(graph, &node);
    EXPECT_FALSE(patch.replace_by_expansion(node)) << statement;
  }
}

TEST(AbsurdNodes, DoNotHideBehindAnUnknownRank) {
  const char* x = "x: float32[*]";
  expect_refused({
      {x, "y = Conv(x, float32[] {1})", "at least 3"},
      {x, "y = Conv(x, float32[2, 1, 3, 3] {1}) {strides = [1]}", "'strides' must have 2 values"},
      {x, "y = Conv(x, float32[2, 1, 3] {1}, float32[1] {0})", "length of the bias"},
      {x, "y = ConvTranspose(x, float32[2, 1, 3] {1}) {group = 0}", "'group' must be positive"},
      {"x: float32[1, 1, 5], w: float32[1, 1, K]", "y = Conv(x, w) {pads = [1]}", "'pads' must have 2 values"},
      {x, "y = MaxPool(x) {kernel_shape = [2, 2], strides = [2]}", "'strides' must have 2 values"},
      {x, "y = Gemm(float32[] {1}, x)", "input 0 must have 2 axes"},
      {x, "y = Gemm(x, float32[] {1})", "input 1 must have 2 axes"},
      {x, "p = float32[2] {1}\ny = BatchNormalization(x, p, p, p, float32[1] {1})", "length of input 4"},
      {"x: float32[1, C]", "p = float32[2] {1}\ny = BatchNormalization(x, p, p, p, float32[1] {1})", "inputs 4 and 1"},
      {x, "y = QuantizeLinear(x, float32[] {1}, int8[0] {})", "the zero point"},
      {x, "y = Pad(x, int64[2] {1, 1}, float32[0] {})", "one number"},
      {"x: float32[1, 16], s: float32[*]",
       "y = \"com.microsoft.MatMulNBits\"(x, uint8[2, 1, 8] {0}, s, uint8[1] {0}) {K = 16, N = 2, block_size = 16}",
       "elements of input 3"},
  });
}

}  // namespace
}  // namespace edgewise::testing
