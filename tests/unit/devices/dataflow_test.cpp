#include <cmath>
#include <functional>

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "devices/dataflow/footprint.hpp"
#include "devices/dataflow/interpreter.hpp"
#include "devices/dataflow/simulator.hpp"
#include "support/scratch.hpp"

namespace edgewise::dataflow {
namespace {

constexpr int64_t kRows = 6;

Operand column_of(int64_t stream) { return {stream, {{1, kRows, 1, 1}, {kRows, 1, 1, 1}}}; }

/// y[r] = (x[r - 1] + 2 x[r] + x[r + 1] - 4 x[r]) / 2, as a convolution and a sum with its input.
Image second_difference(int64_t skip_rows) {
  Instruction copy{.name = "copy", .extents = {1, kRows, 1, 1}, .row_axes = 2, .operands = {column_of(0)}};
  copy.finish = {.lows = {-128}, .highs = {127}};
  Instruction conv = copy;
  conv.kind = Instruction::Kind::kConv;
  conv.name = "conv";
  conv.operands = {column_of(1)};
  conv.slides[0] = {.kernel = 3, .padding = 1};
  conv.weights = Tensor::of<int8_t>({1, 3, 1, 1}, {1, 2, 1});
  Instruction sum = copy;
  sum.name = "sum";
  sum.operands = {column_of(2)};
  sum.finish.addends = {{column_of(1), {-4}}};
  sum.finish.shifts = {1};
  return {{1, {4, 4, 1000}, 4, 1, 1, 100, 1, 0},
          {{{{DType::kInt8}, {kRows, 1, 8}}}, {copy, conv, sum}, {{{DType::kInt8}, column_of(3)}}},
          {{{0, 3}}, {{{0}, 1, {1}}, {{0}, 1, {4}}, {{0}, 1, {1, skip_rows}}}}};
}

const Frame kInput = {1, 4, 9, 3, 0, 2};

TEST(DataflowSimulator, ComputesWhatWasWorkedOutByHand) {
  // The sums are 2, 2, -11, 3, 5 and -4, whose halves round to even.
  const Frame expected = {1, 1, -6, 2, 2, -2};
  const Image image = second_difference(4);
  std::vector<Frame> frames = {kInput};
  // Two rows of the copy. Then the convolution and the sum take turns, as the buffer between them holds one row.
  EXPECT_EQ(Simulator(image).run(frames).at(0), 2 + 6 * (3 + 2));
  EXPECT_EQ(frames.back(), expected);

  // With a second row they overlap, and only the last sum counts.
  Image roomy = image;
  roomy.mapping.layers.back().buffer_rows.front() = 2;
  frames = {kInput};
  EXPECT_EQ(Simulator(roomy).run(frames).at(0), 2 + 6 * 3 + 2);
  EXPECT_EQ(frames.back(), expected);

  frames = {kInput};
  interpret(image.code, frames);
  EXPECT_EQ(frames.back(), expected);
}

TEST(DataflowSimulator, DeadlocksOnASkipBufferThatIsOneRowShort) {
  std::vector<Frame> frames = {kInput};
  const Image least = second_difference(2);
  Simulator(least).run(frames);
  const Image too_small = second_difference(1);
  frames = {kInput};
  expect_refusal([&] { Simulator(too_small).run(frames); }, {"deadlock: the buffer from 'copy' to 'sum'"});
}

TEST(DataflowImage, ComesBackAsItWas) {
  const Tensor bytes = encode(second_difference(3));
  EXPECT_EQ(encode(decode(bytes.bytes())), bytes);
  EXPECT_EQ(decode(bytes.bytes()).mapping, second_difference(3).mapping);
}

TEST(DataflowImage, IsRefusedOrRunsSafelyWhateverIsChanged) {
  const Tensor sound = encode(second_difference(3));
  Random random(1);
  int refused = 0;
  constexpr int kTrials = 3000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<std::byte> bytes(sound.bytes().begin(), sound.bytes().end());
    bytes[random.integer(0, std::ssize(bytes) - 1)] =
        static_cast<std::byte>(random.integer(0, trial % 2 == 0 ? 12 : 255));
    try {
      const Image image = decode(bytes);
      validate(image.fabric, network_of(image.code), image.mapping);
      std::vector<Frame> frames = {Frame(image.code.inputs.at(0).stream.size(), 1)};
      Simulator(image).run(frames);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kBadInput) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, kTrials / 3);
  EXPECT_LT(refused, kTrials);
}

/// It reads the first code of a stream everywhere, so that its size takes no bytes.
void inflate(Instruction& layer, const Extents& extents, int64_t row_axes) {
  layer.extents = extents;
  layer.row_axes = row_axes;
  layer.operands = {{0, {extents, Extents(extents.size(), 0)}}};
}

/// Every position of the result adds the first of the operand `width` times.
Taps taps_of(int64_t width, int64_t positions) {
  return {width, std::vector<int64_t>(width * positions, 0), std::vector<int64_t>(width * positions, 1)};
}

TEST(DataflowImage, IsRefusedWhereItStatesMoreThanItsBytesBack) {
  const auto expect_refused = [](std::string_view phrase, const std::function<void(Image&, Instruction&)>& change) {
    SCOPED_TRACE(phrase);
    Image changed = second_difference(3);
    change(changed, changed.code.instructions.front());
    const auto load = [&] {
      const Image image = decode(encode(changed).bytes());
      validate(image.fabric, network_of(image.code), image.mapping);
    };
    expect_refusal(load, {phrase});
  };
  expect_refused("rows a frame", [](Image&, Instruction& layer) { inflate(layer, {1 << 30, 1}, 1); });
  expect_refused("shape", [](Image&, Instruction& layer) { inflate(layer, Extents(1000, 1), 1); });
  expect_refused("weights", [](Image&, Instruction& layer) {
    layer.weights = Tensor::list<int8_t>({1, 2});
    layer.weight_bits = INT64_MAX;
  });
  expect_refused("taps", [](Image&, Instruction& layer) {
    inflate(layer, Extents(12, 1), 0);
    layer.kind = Instruction::Kind::kTapSum;
    layer.taps.assign(12, taps_of(8, 1));
  });
  expect_refused("taps", [](Image&, Instruction& layer) {
    inflate(layer, {1, 1 << 30}, 0);
    layer.kind = Instruction::Kind::kTapSum;
    layer.extents = {100, 1};
    layer.taps = {taps_of(1, 100), taps_of(1, 1)};
  });
  expect_refused("products", [](Image&, Instruction& layer) {
    inflate(layer, {1, 1, 1, 1 << 30}, 0);
    layer.kind = Instruction::Kind::kTapSum;
    layer.taps = {taps_of(1000, 1), taps_of(1000, 1), taps_of(1000, 1), {}};
  });
  expect_refused("64 bits", [](Image& image, Instruction&) {
    image.mapping.layers[0].buffer_rows = {int64_t{1} << 62};
    image.mapping.layers[1].buffer_rows = {int64_t{1} << 62};
  });
}

TEST(DataflowLayerNorm, HasAnInverseRootOfThirtyBits) {
  for (int64_t square = 1; square < int64_t{1} << 60; square = 3 * square + 1) {
    const InverseRoot root = inverse_root(square);
    const double value =
        std::ldexp(static_cast<double>(root.multiplier), -static_cast<int>(root.shift) - kNormalizedBits);
    EXPECT_NEAR(value * std::sqrt(static_cast<double>(square)), 1, 4e-9) << square;
  }
}

}  // namespace
}  // namespace edgewise::dataflow
