// The kernels of standard operators against the interpreter.

#include <cmath>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "ir/text.hpp"
#include "runtime/harness.hpp"

namespace edgewise::testing {
namespace {

using Names = std::set<std::string>;

/// "2, 3".
std::string listed(const Extents& numbers) {
  std::string text;
  for (const int64_t number : numbers) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", number);
  }
  return text;
}

std::string constant(const Extents& numbers) {
  return fmt::format("int64[{}] {{{}}}", numbers.size(), listed(numbers));
}

/// Seeded cases of one statement each, which remember the kernels that ran.
class StepKernels : public ::testing::Test {
 protected:
  /// `statement` reads x0, x1 and so on, and defines `results`.
  std::string run(const std::vector<Tensor>& inputs, const std::string& statement, double tolerance = kExact,
                  std::string_view results = "y") {
    std::string ports;
    for (size_t i = 0; i < inputs.size(); ++i) {
      ports += fmt::format("{}x{}: {}", i == 0 ? "" : ", ", i, inputs[i].type().to_string());
    }
    const std::string text = fmt::format("graph({0}) {{\n{1} = {2}\nreturn {1}\n}}", ports, results, statement);
    SCOPED_TRACE(text);
    return *seen.insert(checked_run(parse_graph(text), inputs, tolerance)).first;
  }

  Extents any_extents(int64_t least_rank, int64_t most_rank, int64_t most_elements = 6000) {
    Extents extents(random.integer(least_rank, most_rank));
    do {
      for (int64_t& size : extents) {
        size = pick<int64_t>(random, {1, 2, 3, 4, 5, 8, 9, 19, 40, 130, 300});
      }
    } while (count_elements(extents) > most_elements);
    return extents;
  }

  int64_t any_axis(const Extents& extents) { return random.integer(0, std::ssize(extents) - 1); }
  Tensor floats(const Extents& extents) { return random_tensor(random, DType::kFloat32, extents); }

  DType any_dtype() { return pick(random, {DType::kUint8, DType::kInt16, DType::kFloat32, DType::kInt64}); }
  Tensor anything(const Extents& extents) { return random_tensor(random, any_dtype(), extents); }

  /// Every pair of the numbers that kernels tend to get wrong is in these two.
  static std::vector<Tensor> special_pairs() {
    const std::vector<float> special = {NAN, INFINITY, -INFINITY, 0, -0.0F, 1, -3e38F, 1e-42F, 3e38F};
    return {Tensor::of({9, 1}, special), Tensor::of({1, 9}, special)};
  }

  Random random{1};
  Names seen;
};

TEST_F(StepKernels, QuantizeRoundsTiesToEvenAndSaturates) {
  std::vector<float> values = {NAN, INFINITY, -INFINITY, -0.0F, 3e38F, -3e38F, 3e9F, -3e9F, 1e-42F};
  for (const float scale : {0.25F, 0.1F, 0.0123F}) {
    for (int half = -600; half <= 600; ++half) {
      values.push_back(static_cast<float>(half) * scale / 2);
    }
  }
  for (const char* scale : {"0.25", "0.1", "0.0123"}) {
    for (const char* zero_point : {"", ", uint8[] {255}", ", uint8[] {7}", ", int8[] {-128}", ", int8[] {1}"}) {
      run({Tensor::list(values)}, fmt::format("QuantizeLinear(x0, float32[] {{{}}}{})", scale, zero_point));
    }
  }
  for (const int64_t count : {1, 7, 8, 31, 33, 70'001}) {
    run({floats({count})}, "QuantizeLinear(x0, float32[] {0.01}, int8[] {-3})");
  }
  EXPECT_EQ(seen, Names{"quantize"});
}

TEST_F(StepKernels, DequantizeAndCast) {
  for (const int64_t count : {1, 7, 8, 31, 33, 1000, 50'001}) {
    const Tensor bytes = random_tensor(random, DType::kUint8, {count});
    const Tensor signed_bytes = random_tensor(random, DType::kInt8, {count});
    EXPECT_EQ(run({bytes}, "DequantizeLinear(x0, float32[] {0.013}, uint8[] {255})"), "dequantize");
    EXPECT_EQ(run({signed_bytes}, "DequantizeLinear(x0, float32[1] {0.7}, int8[1] {-128})"), "dequantize");
    EXPECT_EQ(run({signed_bytes}, "DequantizeLinear(x0, float32[] {0.1})"), "dequantize");
    EXPECT_EQ(run({count % 2 == 0 ? bytes : signed_bytes}, "Cast(x0) {to = float32}"), "affine");
  }
}

TEST_F(StepKernels, CastsEveryHalfAndRoundsAroundIt) {
  TensorDraft draft(DType::kFloat16, {1 << 16});
  std::iota(draft.values<uint16_t>().begin(), draft.values<uint16_t>().end(), 0);
  const Tensor halves = draft.finish();
  EXPECT_EQ(run({halves}, "Cast(x0) {to = float32}"), "cast");

  const std::vector<float> exact = halves.to_floats();
  std::vector<float> numbers = {65519.9F, 65520, 1e30F, -1e30F, 1e-30F};
  for (size_t i = 0; i + 1 < exact.size(); ++i) {
    const float tie = (exact[i] + exact[i + 1]) / 2;
    numbers.insert(numbers.end(), {exact[i], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  EXPECT_EQ(run({Tensor::list(numbers)}, "Cast(x0) {to = float16}"), "cast");
}

TEST_F(StepKernels, ArithmeticBroadcasts) {
  for (const char* name : {"Add", "Sub", "Mul", "Div", "Min", "Max"}) {
    const std::string statement = fmt::format("{}(x0, x1)", name);
    run(special_pairs(), statement);
    run({special_pairs()[1], special_pairs()[0]}, statement);
    run({floats({17, 2500}), floats({2500})}, statement);
    for (int round = 0; round < 20; ++round) {
      std::vector<Extents> operands(2, any_extents(0, 4));
      for (Extents& extents : operands) {
        for (int64_t& size : extents) {
          if (random.chance(0.3F)) size = 1;
        }
        if (!extents.empty() && random.chance(0.3F)) extents.erase(extents.begin());
      }
      run({floats(operands[0]), floats(operands[1])}, statement);
    }
  }
  EXPECT_EQ(seen, Names{"arithmetic"});
}

TEST_F(StepKernels, Transpose) {
  for (int round = 0; round < 100; ++round) {
    const Extents extents = any_extents(1, 5, round % 10 == 0 ? 80'000 : 4000);
    Permutation order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    for (int64_t& axis : order) {
      std::swap(axis, order[any_axis(order)]);
    }
    run({anything(extents)}, fmt::format("Transpose(x0) {{perm = [{}]}}", listed(order)));
  }
  run({anything({3, 4, 5})}, "Transpose(x0)");
  EXPECT_EQ(seen, (Names{"copy", "view"}));
}

TEST_F(StepKernels, Slice) {
  for (int round = 0; round < 150; ++round) {
    const Extents extents = any_extents(1, 4);
    std::vector<Extents> operands(4);  // starts, ends, axes and steps
    for (int64_t axis = 0; axis < std::ssize(extents); ++axis) {
      if (axis > 0 && random.chance(0.4F)) continue;
      const int64_t step = pick<int64_t>(random, {1, 1, 2, 3, -1, -2, INT64_MAX, -INT64_MAX});
      operands[0].push_back(random.integer(-extents[axis] - 1, extents[axis] - 1));
      operands[1].push_back(pick<int64_t>(random, {step > 0 ? INT64_MAX : INT64_MIN, step > 0 ? 999 : -999, -1, 1}));
      operands[2].push_back(axis);
      operands[3].push_back(step);
    }
    run({anything(extents)}, fmt::format("Slice(x0, {}, {}, {}, {})", constant(operands[0]), constant(operands[1]),
                                         constant(operands[2]), constant(operands[3])));
  }
  EXPECT_EQ(seen, (Names{"copy", "empty", "view"}));
}

TEST_F(StepKernels, ConcatAndSplit) {
  for (int round = 0; round < 60; ++round) {
    Extents extents = any_extents(1, 4, round % 10 == 0 ? 30'000 : 2000);
    const int64_t axis = any_axis(extents);
    const DType dtype = any_dtype();
    const Extents sizes = {random.integer(0, 3), extents[axis], random.integer(0, 2)};
    std::vector<Tensor> parts;
    for (const int64_t size : sizes) {
      extents[axis] = size;
      parts.push_back(random_tensor(random, dtype, extents));
    }
    run(parts, fmt::format("Concat(x0, x1, x2) {{axis = {}}}", axis - std::ssize(extents)));
    extents[axis] = sizes[0] + sizes[1] + sizes[2];
    run({anything(extents)}, fmt::format("Split(x0, {}) {{axis = {}}}", constant(sizes), axis), kExact, "a, b, c");
  }
  EXPECT_EQ(seen, Names{"copy"});
}

TEST_F(StepKernels, Pad) {
  for (int round = 0; round < 60; ++round) {
    const Tensor data = anything(any_extents(1, 4, 1000));
    Extents pads(2 * data.rank());
    for (int64_t& pad : pads) {
      pad = pick<int64_t>(random, {0, 0, 1, 3});
    }
    const Tensor value = random_tensor(random, data.dtype(), {});
    run({data, value}, fmt::format("Pad(x0, {}{})", constant(pads), round % 2 == 0 ? ", x1" : ""));
    run({data, value},
        fmt::format("Pad(x0, {}, x1, {})", constant({2, pads[0]}), constant({-1 - any_axis(data.extents())})));
  }
  EXPECT_EQ(seen, Names{"copy"});
}

TEST_F(StepKernels, PlanesBecomeChannelsAndBack) {
  for (const DType dtype : {DType::kUint8, DType::kFloat32}) {
    for (const int64_t planes : {2, 3, 4, 7, 8, 12, 15, 16, 17, 70}) {
      for (const int64_t pixels : {3, 16, 17, 100}) {
        run({random_tensor(random, dtype, {2, planes, pixels})}, "Transpose(x0) {perm = [0, 2, 1]}");
      }
    }
  }
  EXPECT_EQ(seen, Names{"copy"});
}

TEST_F(StepKernels, ChannelShufflesAreStridedCopies) {
  for (const DType dtype : {DType::kUint8, DType::kFloat32}) {
    const Tensor pixels = random_tensor(random, dtype, {37, 6});
    EXPECT_EQ(run({pixels}, "Gather(x0, int64[6] {0, 3, 1, 4, 2, 5}) {axis = 1}"), "copy");
    EXPECT_EQ(run({pixels}, "Gather(x0, int64[3] {1, 3, 5}) {axis = 1}"), "copy");
    EXPECT_EQ(run({pixels}, "Gather(x0, int64[6] {0, 3, 1, 4, 5, 2}) {axis = 1}"), "gather");
  }
}

TEST_F(StepKernels, GatherExpandAndTile) {
  for (int round = 0; round < 40; ++round) {
    Extents extents = any_extents(1, 4, 500);
    const int64_t axis = any_axis(extents);
    Extents repeats(extents.size());
    for (int64_t& repeat : repeats) {
      repeat = random.integer(1, 3);
    }
    run({anything(extents)}, fmt::format("Tile(x0, {})", constant(repeats)));
    extents[axis] += 6;
    const char* indices =
        pick(random, {"int64[] {-1}", "int32[3] {5, 3, 1}", "int64[2, 2] {0, 1, 2, 3}", "int64[7] {2}"});
    run({anything(extents)}, fmt::format("Gather(x0, {}) {{axis = {}}}", indices, axis));
    Extents expanded = extents;
    expanded.insert(expanded.begin(), random.integer(1, 2));
    extents[axis] = 1;
    run({anything(extents)}, fmt::format("Expand(x0, {})", constant(expanded)));
  }
  EXPECT_EQ(seen, (Names{"copy", "view"}));
  // As many elements as the input has, but not the same ones.
  EXPECT_EQ(run({floats({3, 4})}, "Gather(x0, int64[3] {0})"), "copy");
  EXPECT_EQ(run({floats({3, 4})}, "Gather(x0, int64[3] {2, 1, 0})"), "copy");
}

TEST_F(StepKernels, DepthToSpaceAndBack) {
  for (int round = 0; round < 40; ++round) {
    const int64_t block = random.integer(2, 3);
    const bool last = round % 2 == 0;
    const Extents sizes = {random.integer(1, 2), random.integer(2, 9), random.integer(2, 9), random.integer(2, 9)};
    const auto in_layout = [&](const Extents& planar) { return last ? permute(planar, channels_to_last(4)) : planar; };
    const std::string fields = fmt::format("blocksize = {}, channels_last = {}", block, last);
    run({anything(in_layout({sizes[0], sizes[1] * block * block, sizes[2], sizes[3]}))},
        fmt::format("DepthToSpace(x0) {{{}, mode = {}}}", fields, pick(random, {"DCR", "CRD"})));
    run({anything(in_layout({sizes[0], sizes[1], sizes[2] * block, sizes[3] * block}))},
        fmt::format("SpaceToDepth(x0) {{{}}}", fields));
  }
  EXPECT_EQ(seen, Names{"copy"});
}

TEST_F(StepKernels, Pools) {
  for (int round = 0; round < 200; ++round) {
    const size_t axes = random.chance(0.2F) ? 1 : 2;
    Extents extents = {random.integer(1, 2)};
    Extents kernel;
    Extents strides;
    Extents dilations;
    Extents pads(2 * axes);
    for (size_t axis = 0; axis < axes; ++axis) {
      kernel.push_back(random.integer(1, 4));
      strides.push_back(random.integer(1, 3));
      dilations.push_back(pick<int64_t>(random, {1, 1, 2}));
      pads[axis] = random.integer(0, kernel[axis] - 1);
      pads[axes + axis] = random.integer(0, kernel[axis] - 1);
      extents.push_back((kernel[axis] - 1) * dilations[axis] + random.integer(1, round % 40 == 0 ? 50 : 7));
    }
    extents.push_back(pick<int64_t>(random, {1, 3, 8, 19, 33, 70}));
    const std::string window =
        fmt::format("kernel_shape = [{}], strides = [{}], dilations = [{}], pads = [{}], ceil_mode = {}",
                    listed(kernel), listed(strides), listed(dilations), listed(pads), random.chance(0.3F));
    if (round % 3 == 0) {
      run({floats(extents)},
          fmt::format("AveragePool(x0) {{{}, channels_last = true, count_include_pad = {}}}", window, round % 2),
          kRounding);
    } else {
      const DType dtype = pick(random, {DType::kFloat32, DType::kUint8, DType::kInt8});
      run({random_tensor(random, dtype, extents)}, fmt::format("MaxPool(x0) {{{}, channels_last = true}}", window));
    }
  }
  EXPECT_EQ(seen, (Names{"average pool", "max pool"}));
}

TEST_F(StepKernels, Reductions) {
  for (int round = 0; round < 80; ++round) {
    const Extents extents = any_extents(1, 4, round % 10 == 0 ? 60'000 : 3000);
    Extents axes = {any_axis(extents)};
    if (axes[0] > 0 && random.chance(0.5F)) axes.push_back(axes[0] - 1);
    const std::string rest = fmt::format("(x0, {}) {{keepdims = {}}}", constant(axes), round % 2);
    run({floats(extents)}, pick<std::string>(random, {"ReduceSum", "ReduceMean"}) + rest, kRounding);
    run({random_tensor(random, pick(random, {DType::kFloat32, DType::kUint8, DType::kInt8}), extents)},
        "ReduceMax" + rest);
  }
  run({floats({5, 7})}, "ReduceMax(x0)");
  run({floats({5, 7})}, "ReduceSum(x0) {noop_with_empty_axes = true}");
  EXPECT_EQ(seen, Names{"reduce"});
}

TEST_F(StepKernels, MaximaTreatNanAsTheInterpreterDoes) {
  for (const int64_t place : {0, 5, 20, 170, 360}) {
    std::vector<float> values = floats({361}).to_floats();
    values[place] = NAN;
    const Tensor data = Tensor::of({1, 19, 19}, values);
    EXPECT_EQ(run({data}, "ReduceMax(x0, int64[1] {1})"), "reduce");
    EXPECT_EQ(run({data}, "ReduceMax(x0, int64[1] {2})"), "reduce");
    EXPECT_EQ(run({data}, "MaxPool(x0) {kernel_shape = [3], channels_last = true}"), "max pool");
  }
}

TEST_F(StepKernels, Softmax) {
  for (int round = 0; round < 40; ++round) {
    const Extents extents = any_extents(1, 3, round % 10 == 0 ? 60'000 : 3000);
    run({floats(extents)}, "Softmax(x0) {axis = -1}", kRounding);
    run({floats(extents)}, fmt::format("Softmax(x0) {{axis = {}, flatten = true}}", any_axis(extents)), kRounding);
  }
  const std::vector<float> masked = {1000, 999, -INFINITY, -1000, -1001, -3e38F, -INFINITY, -INFINITY, -INFINITY};
  run({Tensor::of({3, 3}, masked)}, "Softmax(x0) {axis = -1}", kRounding);
  EXPECT_EQ(seen, Names{"softmax"});
}

TEST_F(StepKernels, LayerNorm) {
  for (int round = 0; round < 60; ++round) {
    const Extents extents = any_extents(1, 3, round % 10 == 0 ? 60'000 : 3000);
    const int64_t axis = any_axis(extents);
    const Extents row(extents.begin() + axis, extents.end());
    run({floats(extents), floats(row), floats(row)},
        fmt::format("LayerNormalization(x0, x1{}) {{axis = {}, epsilon = 0.01}}", round % 3 == 0 ? "" : ", x2", axis),
        kRounding);
  }
  EXPECT_EQ(seen, Names{"layer norm"});
}

TEST_F(StepKernels, Resize) {
  for (int round = 0; round < 120; ++round) {
    const int64_t most = round % 30 == 0 ? 40 : 9;
    const Extents extents = {random.integer(1, 2), random.integer(1, most), random.integer(2, most),
                             random.integer(1, 19)};
    Extents sizes = extents;
    const int64_t first = random.integer(1, 2);  // channels-last, or planar
    sizes[first] = random.integer(1, 2 * most);
    sizes[first + 1] = random.integer(2, 2 * most);
    const std::string mode = pick(random, {"nearest", "linear", "cubic"});
    const std::string statement = fmt::format(
        "Resize(x0, _, _, {}) {{mode = {}, coordinate_transformation_mode = {}, nearest_mode = {}, antialias = {}}}",
        constant(sizes), mode, pick(random, {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}),
        pick(random, {"round_prefer_floor", "floor", "ceil"}), mode != "nearest" && round % 4 == 0);
    run({mode == "nearest" ? anything(extents) : floats(extents)}, statement, mode == "nearest" ? kExact : kRounding);
  }
  run({floats({1, 2, 3})}, "Resize(x0, _, float32[3] {1}) {mode = linear}");
  EXPECT_EQ(seen, (Names{"resize", "view"}));
}

TEST_F(StepKernels, WhatNoKernelFitsRunsOnTheReference) {
  const Tensor data = floats({2, 3, 4, 5});
  for (const char* statement : {
           "Pad(x0, int64[8] {2}) {mode = reflect}",
           "Pad(x0, int64[8] {0, 0, -1, 0, 0, 0, 1, 0})",
           "ReduceSum(x0, int64[2] {0, 2})",
           "LogSoftmax(x0) {axis = 1}",
           "LayerNormalization(x0, float32[5] {2}) {axis = 2}",
           "QuantizeLinear(x0, float32[3] {0.1, 0.2, 0.3})",
           "MaxPool(x0) {kernel_shape = [2, 2]}",
           "Resize(x0, _, float32[4] {2}) {mode = linear}",
           "ConvLayer(x0, float32[2, 3, 1, 1] {1})",
       }) {
    EXPECT_EQ(run({data}, statement), "reference") << statement;
  }
}

}  // namespace
}  // namespace edgewise::testing
