#include <algorithm>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/slice.hpp"
#include "ops/operator_cases.hpp"

namespace edgewise::testing {
namespace {

const std::string kMatrix = "int64[2, 3] {1, 2, 3, 4, 5, 6}";
const std::string kImage = "x: float32[2, 8, 4, 6]";

TEST(Movement, ChangesShapes) {
  expect_values({
      {"Identity(float32[1] {1})", {"float32[1] {1}"}},
      {"Dropout(float32[2] {1, 2}, float32[] {0.5}, bool[] {0})", {"float32[2] {1, 2}", "bool[2] {1}"}},
      {"Reshape(" + kMatrix + ", int64[3] {0, 1, -1})", {"int64[2, 1, 3] {1, 2, 3, 4, 5, 6}"}},
      {"Reshape(float32[0, 3, 4] {}, int64[2] {0, -1})", {"float32[0, 12] {}"}},
      {"Reshape(float32[0, 3] {}, int64[2] {3, 0}) {allowzero = 1}", {"float32[3, 0] {}"}},
      {"Reshape(float32[1] {5}, int64[0] {})", {"float32[] {5}"}},
      {"Flatten(float32[2, 3, 4] {1}) {axis = -1}", {"float32[6, 4] {1}"}},
      {"Flatten(float32[2, 3] {1}) {axis = 2}", {"float32[6, 1] {1}"}},
      {"Squeeze(float32[1, 2, 1] {1})", {"float32[2] {1}"}},
      {"Squeeze(float32[1, 2, 1] {1}, int64[1] {-1})", {"float32[1, 2] {1}"}},
      {"Unsqueeze(float32[2] {1}, int64[2] {-1, 0})", {"float32[1, 2, 1] {1}"}},
  });
}

TEST(Movement, MovesElements) {
  const std::string channels = "uint8[1, 8, 1, 1] {0, 1, 2, 3, 4, 5, 6, 7}";
  expect_values({
      {"Transpose(" + kMatrix + ")", {"int64[3, 2] {1, 4, 2, 5, 3, 6}"}},
      {"Slice(" + kMatrix + ", int64[2] {1, 0}, int64[2] {2, 9})", {"int64[1, 3] {4, 5, 6}"}},
      {"Slice(" + kMatrix + ", int64[1] {-1}, int64[1] {-9223372036854775808}, int64[1] {-1}, int64[1] {-2})",
       {"int64[2, 2] {3, 1, 6, 4}"}},
      {"Concat(" + kMatrix + ", int64[2, 0] {}, int64[2, 1] {7, 8}) {axis = -1}",
       {"int64[2, 4] {1, 2, 3, 7, 4, 5, 6, 8}"}},
      {"Split(" + kMatrix + ") {axis = 1}", {"int64[2, 2] {1, 2, 4, 5}", "int64[2, 1] {3, 6}"}},
      {"Split(float32[3] {1, 2, 3}, int64[3] {1, 2, 0})", {"float32[1] {1}", "float32[2] {2, 3}", "float32[0] {}"}},
      {"Gather(" + kMatrix + ", int32[1, 2] {-1, 0}) {axis = 1}", {"int64[2, 1, 2] {3, 1, 6, 4}"}},
      {"Gather(" + kMatrix + ", int64[] {1})", {"int64[3] {4, 5, 6}"}},
      {"Expand(float32[2, 1] {1, 2}, int64[3] {1, 1, 2})", {"float32[1, 2, 2] {1, 1, 2, 2}"}},
      {"Tile(float32[2, 1] {1, 2}, int64[2] {2, 2})", {"float32[4, 2] {1, 1, 2, 2, 1, 1, 2, 2}"}},
      {"DepthToSpace(" + channels + ") {blocksize = 2}", {"uint8[1, 2, 2, 2] {0, 2, 4, 6, 1, 3, 5, 7}"}},
      {"DepthToSpace(" + channels + ") {blocksize = 2, mode = CRD}", {"uint8[1, 2, 2, 2] {0, 1, 2, 3, 4, 5, 6, 7}"}},
      {"SpaceToDepth(uint8[1, 2, 2, 2] {0, 2, 4, 6, 1, 3, 5, 7}) {blocksize = 2}", {channels}},
      {"SpaceToDepth(int64[1, 1, 2, 4] {0, 1, 2, 3, 4, 5, 6, 7}) {blocksize = 2}",
       {"int64[1, 4, 1, 2] {0, 2, 1, 3, 4, 6, 5, 7}"}},
  });
}

TEST(Movement, Pads) {
  expect_values({
      {"Pad(float32[1, 2] {1, 2}, int64[4] {1, 0, 0, 1})", {"float32[2, 3] {0, 0, 0, 1, 2, 0}"}},
      {"Pad(" + kMatrix + ", int64[2] {-1, 1}, int64[] {9}, int64[1] {-1})", {"int64[2, 3] {2, 3, 9, 5, 6, 9}"}},
      {"Pad(float32[2] {1, 2}, int64[2] {-3, 2}, float32[] {7})", {"float32[1] {7}"}},
      {"Pad(float32[0] {}, int64[2] {1, 1}, float32[] {7})", {"float32[2] {7, 7}"}},
      {"Pad(float32[3] {1, 2, 3}, int64[2] {5, 1}) {mode = reflect}", {"float32[9] {2, 1, 2, 3, 2, 1, 2, 3, 2}"}},
      {"Pad(float32[1] {1}, int64[2] {1, 1}) {mode = reflect}", {"float32[3] {1, 1, 1}"}},
      {"Pad(float32[2] {1, 2}, int64[2] {2, 1}) {mode = edge}", {"float32[5] {1, 1, 1, 2, 2}"}},
      {"Pad(float32[3] {1, 2, 3}, int64[2] {4, 1}) {mode = wrap}", {"float32[8] {3, 1, 2, 3, 1, 2, 3, 1}"}},
      {"Pad(float32[3] {1, 2, 3}, int64[2] {-1, 2}) {mode = wrap}", {"float32[4] {2, 3, 2, 3}"}},
  });
}

/// The specification's clamps, and then a walk.
std::vector<int64_t> sliced_indices(int64_t size, int64_t start, int64_t end, int64_t step) {
  std::vector<int64_t> indices;
  if (size == 0) return indices;
  const int64_t highest = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, highest);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, highest);
  for (int64_t i = start; step > 0 ? i < end : i > end; i += std::clamp<int64_t>(step, -100, 100)) {
    indices.push_back(i);
  }
  return indices;
}

void check_slice(int64_t start, int64_t end, int64_t step) {
  SCOPED_TRACE(fmt::format("[{}:{}:{}]", start, end, step));
  std::vector<Tensor> inputs = {Tensor()};
  std::vector<Fact> facts = {{{DType::kInt64, Shape{Dim::symbol("N")}}}};
  for (const int64_t entry : {start, end, int64_t{0}, step}) {
    facts.push_back(Fact::of(inputs.emplace_back(Tensor::list<int64_t>({entry}))));
  }
  const std::vector<const Fact*> pointers = {&facts[0], &facts[1], &facts[2], &facts[3], &facts[4]};
  const Dim open_size = infer_outputs(ops::Slice{}, pointers, 1)[0].type.shape->front();
  for (const int64_t size : {0, 1, 2, 5}) {
    const std::vector<int64_t> expected = sliced_indices(size, start, end, step);
    inputs[0] = Tensor::list<int64_t>({0, 1, 2, 3, 4}).rows(0, size);
    EXPECT_EQ(evaluate(ops::Slice{}, inputs).to_integers(), expected) << size;
    const Dim count = open_size.substitute([&](const std::string&) { return std::optional<Dim>(size); });
    EXPECT_EQ(count.value(), std::ssize(expected)) << size;
  }
}

TEST(Movement, SlicesOpenAndFixedSizesAlike) {
  const std::vector<int64_t> bounds = {INT64_MIN, INT64_MIN + 1, -6, -5, -2, -1, 0, 1, 2, 5, 6, INT32_MAX, INT64_MAX};
  for (const int64_t start : bounds) {
    for (const int64_t end : bounds) {
      for (const int64_t step : std::vector<int64_t>{INT64_MIN, -2, -1, 1, 3, INT64_MAX}) {
        check_slice(start, end, step);
      }
    }
  }
}

TEST(Movement, RejectsWhatCannotRun) {
  expect_rejections({
      {"Reshape(float32[2, 6] {0}, int64[2] {1, 6})", "[2, 6] cannot be reshaped to [1, 6]"},
      {"Reshape(float32[2, 6] {0}, int64[2] {5, -1})", "batch size baked in"},
      {"Reshape(float32[1] {0}, int64[2] {-1, -1})", "more than one -1"},
      {"Reshape(float32[1] {0}, int64[1] {-2})", "negative size"},
      {"Reshape(float32[1] {0}, int64[2] {1, 0})", "copies axis 1"},
      {"Reshape(float32[0] {}, int64[2] {0, -1}) {allowzero = 1}", "both 0 and -1"},
      {"Reshape(float32[1] {0}, float32[1] {1})", "list of integers"},
      {"Flatten(float32[1] {0}) {axis = 2}", "axis 2 does not exist"},
      {"Squeeze(float32[2] {0, 0}, int64[1] {0})", "its size is not 1"},
      {"Unsqueeze(float32[1] {0}, int64[2] {0, -3})", "twice"},
      {"Transpose(float32[1, 1] {0}) {perm = [0, 0]}", "each axis once"},
      {"Transpose(float32[1] {0}) {perm = [1, 0]}", "must have 2 axes"},
      {"Slice(float32[1] {0}, int64[1] {0}, int64[2] {1, 1})", "equally long"},
      {"Slice(float32[1] {0}, int64[1] {0}, int64[1] {1}, _, int64[1] {0})", "must not be 0"},
      {"Slice(float32[1] {0}, int64[2] {0, 0}, int64[2] {1, 1})", "axis 1 does not exist"},
      {"Concat(float32[1, 2] {0}, float32[1, 3] {0})", "cannot be joined"},
      {"Concat(float32[1, 2] {0}, float32[1] {0})", "cannot be joined"},
      {"Split(float32[2] {1, 2}, int64[2] {1, 2})", "must agree", 2},
      {"Split(float32[2] {1, 2}, int64[2] {3, -1})", "negative", 2},
      {"Split(float32[2] {1, 2}, int64[1] {2})", "1 sizes for 2 outputs", 2},
      {"Split(float32[5] {0})", "4 equal parts", 4},
      {"Split(float32[5] {0}) {must_divide = 1}", "2 equal parts", 2},
      {"Gather(float32[2] {1, 2}, int64[1] {2})", "index 2 is out of range"},
      {"Gather(float32[2] {1, 2}, int64[1] {-3})", "index -3 is out of range"},
      {"Pad(float32[1] {1}, int64[1] {1})", "two pads for each"},
      {"Pad(float32[1] {1}, int64[2] {-1, -1})", "crop more"},
      {"Pad(float32[1] {1}, int64[2] {-1, 1}) {mode = edge}", "nothing to copy"},
      {"Pad(float32[1] {1}, int64[2] {1, 1}, float32[0] {})", "one number"},
      {"Expand(float32[2] {1, 2}, int64[1] {3})", "cannot be broadcast"},
      {"Tile(float32[1] {1}, int64[2] {1, 1})", "needs 1 repeats"},
      {"DepthToSpace(float32[1, 6, 1, 1] {0}) {blocksize = 2}", "multiple of 4"},
      {"SpaceToDepth(float32[1, 1, 2, 3] {0}) {blocksize = 2}", "width must be a multiple"},
      {"SpaceToDepth(float32[1, 1, 2, 2] {0}) {blocksize = 0}", "at least 1"},
      {"Dropout(float32[1] {1}, float32[] {0.5}, bool[] {1})", "training mode"},
  });
}

TEST(Movement, KeepsSizesOpen) {
  const std::string x = "x: float32[N, 6, 4]";
  const std::string batch = "s = Shape(x)  n = Slice(s, int64[1] {0}, int64[1] {1})\n";
  const std::string half = floor_div(Dim::symbol("N") + 1, 2).to_string();
  expect_facts({
      {x, "y = Reshape(x, int64[2] {-1, 24})", "float32[N, 24]"},
      {x, "y = Reshape(x, int64[2] {0, -1})", "float32[N, 24]"},
      {x, "y = Reshape(x, int64[2] {1, 24})", "float32[1, 24]"},
      {x, batch + "t = Concat(n, int64[1] {-1})  y = Reshape(x, t)", "float32[N, 24]"},
      {x, "s = Shape(x)  n = Gather(s, int64[] {0})  y = Unsqueeze(n, int64[1] {0})", "int64[1] {N}"},
      {x, "y = Slice(x, int64[1] {0}, int64[1] {9223372036854775807})", "float32[N, 6, 4]"},
      {x, "y = Slice(x, int64[1] {0}, int64[1] {2147483647})", "float32[N, 6, 4]"},
      {x, "y = Slice(x, int64[1] {-1}, int64[1] {-9223372036854775808}, _, int64[1] {-1})", "float32[N, 6, 4]"},
      {x, "y = Slice(x, int64[1] {0}, int64[1] {9223372036854775807}, _, int64[1] {2})", "float32[" + half + ", 6, 4]"},
      {x, batch + "y = Slice(x, int64[1] {0}, n)", "float32[N, 6, 4]"},
      {x, batch + "m = Neg(n)  y = Slice(x, int64[1] {0}, m)", "float32[?, 6, 4]"},
      {x, batch + "y = Expand(float32[1] {0}, n)", "float32[N]"},
      {x, batch + "y = Tile(float32[1] {0}, n)", "float32[N]"},
      {x, batch + "y = Pad(n, int64[2] {1, 0})", "int64[2]"},
      {x, "y = Pad(x, int64[6] {1, 0, 0, 1, 0, -1})", "float32[N + 2, 6, 3]"},
      {x, "t = Concat(x, x)  u, y = Split(t)", "float32[N, 6, 4]"},
      {"x: float32[N, 1]", "y = Squeeze(x)", "float32[*]"},
      {"x: float32[N, 4, H, W]", "t = DepthToSpace(x) {blocksize = 2}  y = SpaceToDepth(t) {blocksize = 2}",
       "float32[N, 4, H, W]"},
  });
}

TEST(Movement, KeepsTheRankWhenSteeringIsUnknown) {
  const std::string x = "x: float32[1, 6], one: int64[1], two: int64[2], any: int64[K], u: float32[*]";
  expect_facts({
      {x, "y = Reshape(x, two)", "float32[?, ?]"},
      {x, "y = Reshape(x, any)", "float32[*]"},
      {x, "y = Reshape(u, int64[2] {-1, 3})", "float32[?, 3]"},
      {x, "y = Squeeze(x, one)", "float32[?]"},
      {x, "y = Unsqueeze(x, one)", "float32[?, ?, ?]"},
      {x, "y = Slice(x, one, one, int64[1] {1})", "float32[1, ?]"},
      {x, "y = Slice(x, any, any)", "float32[?, ?]"},
      {x, "y = Pad(x, two, _, int64[1] {0})", "float32[?, 6]"},
      {x, "y = Expand(x, two)", "float32[?, 6]"},
      {x, "y = Tile(x, any)", "float32[?, ?]"},
      {x, "y, z = Split(x, two) {axis = 1}", "float32[1, ?]"},
  });
}

TEST(Movement, ReadsOldOpsets) {
  using List = std::vector<int64_t>;
  expect_reads({
      {1, "Reshape", {{"shape", List{2, 1}}}, {"float32[2] {1, 2}"}, {"float32[2, 1] {1, 2}"}},
      {11, "Squeeze", {{"axes", List{0}}}, {"float32[1, 1] {1}"}, {"float32[1] {1}"}},
      {11, "Squeeze", {{"axes", List{}}}, {"float32[1, 1] {1}"}, {"float32[] {1}"}},
      {11, "Unsqueeze", {{"axes", List{1}}}, {"float32[2] {1, 2}"}, {"float32[2, 1] {1, 2}"}},
      {9, "Slice", {{"starts", List{1}}, {"ends", List{2}}, {"axes", List{1}}}, {kMatrix}, {"int64[2, 1] {2, 5}"}},
      {1, "Concat", {}, {"float32[1, 1] {1}", "float32[1, 1] {2}"}, {"float32[1, 2] {1, 2}"}},
      {1, "Concat", {{"axis", int64_t{0}}}, {"float32[1, 1] {1}", "float32[1, 1] {2}"}, {"float32[2, 1] {1, 2}"}},
      {1, "Split", {}, {"float32[3] {1, 2, 3}", "float32[2] {1, 2}"}, {"float32[1] {1}", "float32[2] {2, 3}"}},
      {11, "Split", {{"split", List{1, 2}}}, {"float32[3] {1, 2, 3}"}, {"float32[1] {1}", "float32[2] {2, 3}"}},
      {18, "Split", {{"num_outputs", int64_t{2}}}, {"float32[3] {1, 2, 3}"}, {"float32[2] {1, 2}", "float32[1] {3}"}},
      {1, "Pad", {{"paddings", List{1, 0}}}, {"float32[1] {1}"}, {"float32[2] {0, 1}"}},
      {10, "Pad", {{"pads", List{0, 1}}, {"value", 2.0F}}, {"float16[1] {1}"}, {"float16[2] {1, 2}"}},
      {1, "Tile", {}, {"float32[1, 1] {1}", "float32[] {2}", "float32[] {1}"}, {"float32[1, 2] {1}"}},
      {6, "Dropout", {{"is_test", int64_t{1}}, {"ratio", 0.3F}}, {"float32[1] {1}"}, {"float32[1] {1}"}},
  });
}

TEST(Movement, WritesOldOpsets) {
  const std::string x = "x: float32[N, 5], n: int64[1], u: float32[*]";
  expect_writes({
      {13, x, "Concat(x, x)", "Concat(x, x) axis=0"},
      {10, x, "Concat(x, x) {axis = -1}", "Concat(x, x) axis=1"},
      {10, x, "Concat(u, u) {axis = -1}", "needs 11"},
      {7, x, "Reshape(x, int64[1] {-1}) {allowzero = 1}", "Reshape(x, [-1])"},
      {7, x, "Reshape(x, n) {allowzero = 1}", "needs 14"},
      {7, x, "Flatten(n)", "needs 9"},
      {7, x, "Unsqueeze(x, int64[2] {-1, 0})", "Unsqueeze(x) axes=[3, 0]"},
      {12, x, "Squeeze(x, int64[1] {-2})", "Squeeze(x) axes=[-2]"},
      {12, x, "Squeeze(x, n)", "needs 13"},
      {9, x, "Slice(x, int64[1] {1}, int64[1] {3}, int64[1] {-1}, int64[1] {1})",
       "Slice(x) axes=[1] ends=[3] starts=[1]"},
      {10, x, "Slice(x, int64[1] {1}, n, int64[1] {-1})", "Slice(x, [1], n, [1])"},
      {9, x, "Slice(x, int64[1] {1}, int64[1] {3}, _, int64[1] {2})", "needs 10"},
      {18, x, "Split(x) {axis = 1}", "Split(x) axis=1 num_outputs=2", 2},
      {13, x, "Split(x) {axis = 1}", "Split(x, [3, 2]) axis=1", 2},
      {7, x, "Split(x) {axis = -1}", "Split(x) axis=1 split=[3, 2]", 2},
      {13, x, "Split(x)", "needs 18", 2},
      {13, x, "Split(x) {must_divide = 1}", "Split(x)", 2},
      {9, x, "Gather(x, int64[1] {-1}) {axis = 1}", "Gather(x, [4]) axis=1"},
      {9, x, "Gather(x, int64[1] {-1})", "needs 11"},
      {7, x, "Pad(x, int64[2] {1, 2}, float32[] {3}, int64[1] {1})", "Pad(x) pads=[0, 1, 0, 2] value=3.00"},
      {7, x, "Pad(n, int64[2] {1, 2})", "needs 11"},
      {18, x, "Pad(n, int64[2] {1, 2}) {mode = wrap}", "needs 19"},
      {7, x, "Dropout(x, float32[] {0.25}, bool[] {0}) {seed = 1}", "Dropout(x) ratio=0.25"},
      {7, kImage, "DepthToSpace(x)", "DepthToSpace(x) blocksize=1"},
      {10, kImage, "DepthToSpace(x) {blocksize = 2, mode = CRD}", "needs 11"},
      {13, kImage, "SpaceToDepth(x) {blocksize = 2, channels_last = 1}", "needs no opset"},
      {12, "x: bfloat16[2]", "Transpose(x)", "needs 13"},
  });
}

TEST(Movement, ExpandsPixelShuffle) {
  const std::string call = "DepthToSpace(x) {blocksize = 2, mode = CRD}";
  expect_expansions({{"x: float32[N, 12, 3, 5]", call, 3}, {"x: float32[N, 12, H, W]", call, 2}});
}

TEST(Movement, RunsChannelsLast) {
  expect_channels_last({
      {kImage, "Identity(x)"},
      {kImage, "Slice(x, int64[2] {1, 2}, int64[2] {2, 7})"},
      {kImage, "Slice(x, int64[1] {1}, int64[1] {5}, int64[1] {-1}, int64[1] {2})"},
      {kImage, "Concat(x, x) {axis = 1}"},
      {kImage, "Split(x, int64[2] {1, 3}) {axis = -2}", 2},
      {kImage, "Pad(x, int64[8] {0, 1, 2, 3, 1, 0, -1, 2}, float32[] {5})"},
      {kImage, "Pad(x, int64[2] {1, 2}, _, int64[1] {2}) {mode = reflect}"},
      {kImage, "Tile(x, int64[4] {1, 2, 3, 1})"},
      {kImage, "Gather(x, int64[3] {7, 0, 3}) {axis = 1}"},
      {kImage, "DepthToSpace(x) {blocksize = 2}"},
      {kImage, "DepthToSpace(x) {blocksize = 2, mode = CRD}"},
      {kImage, "SpaceToDepth(x) {blocksize = 2}"},
  });
  EXPECT_FALSE(can_relayout({kImage, "Gather(x, int64[] {0})"}, channels_to_last(4)));
  EXPECT_FALSE(can_relayout({kImage + ", p: int64[8]", "Pad(x, p)"}, channels_to_last(4)));
  EXPECT_FALSE(can_relayout({kImage, "DepthToSpace(x) {blocksize = 2}"}, {0, 1, 3, 2}));
}

TEST(ShapeOperators, Compute) {
  expect_values({
      {"Shape(float32[2, 3, 4] {0}) {start = -2, end = 9}", {"int64[2] {3, 4}"}},
      {"Shape(float32[2, 3] {0}) {start = 2, end = 1}", {"int64[0] {}"}},
      {"Size(float32[2, 3] {0})", {"int64[] {6}"}},
      {"ConstantOfShape(int64[1] {2})", {"float32[2] {0, 0}"}},
      {"ConstantOfShape(int64[0] {}) {value = int8[1] {7}}", {"int8[] {7}"}},
      {"Range(int32[] {10}, int32[] {3}, int32[] {-3})", {"int32[3] {10, 7, 4}"}},
      {"Range(int64[] {3}, int64[] {1}, int64[] {1})", {"int64[0] {}"}},
      {"Range(float32[] {1}, float32[] {2.1}, float32[] {0.5})", {"float32[3] {1, 1.5, 2}"}},
      {"NonZero(float32[2, 2] {0, nan, 3, 4})", {"int64[2, 3] {0, 1, 1, 1, 0, 1}"}},
      {"NonZero(bool[2] {0})", {"int64[1, 0] {}"}},
  });
  expect_rejections({
      {"ConstantOfShape(int64[1] {-1})", "negative"},
      {"ConstantOfShape(int64[1] {1}) {value = float32[2] {1, 2}}", "one number"},
      {"Range(int64[] {0}, int64[] {1}, int64[] {0})", "must not be 0"},
      {"Range(int64[0] {}, int64[] {1}, int64[] {1})", "one number"},
      {"Range(float32[] {0}, float32[] {inf}, float32[] {1})", "has no end"},
  });
}

TEST(ShapeOperators, KeepSizesOpen) {
  const std::string x = "x: float32[N], n: int64[], u: float32[*]";
  expect_facts({
      {x, "y = Size(x)", "int64[] {N}"},
      {x, "y = Shape(u)", "int64[?]"},
      {x, "s = Shape(x)  y = ConstantOfShape(s)", "float32[N]"},
      {x, "s = Size(x)  y = Range(int64[] {0}, s, int64[] {1})", "int64[N]"},
      {x, "y = Range(int64[] {0}, n, int64[] {1})", "int64[?]"},
      {x, "y = NonZero(x)", "int64[1, ?]"},
  });
  expect_writes({
      {14, x, "Shape(x) {start = 1}", "needs 15"},
      {9, x, "ConstantOfShape(int64[1] {2}) {value = int64[] {1}}", "ConstantOfShape([2]) value=int64[1]"},
  });
}

}  // namespace
}  // namespace edgewise::testing
