#pragma once

#include <array>
#include <string>
#include <vector>

#include "tensor/movement.hpp"

// What a fabric computes. All of it is in integers, and every shift to the right rounds half to even.

namespace edgewise::dataflow {

/// Codes that flow in rows of equal size. Those of 8 bits may be signed or not.
struct Stream {
  int64_t rows = 1;
  int64_t row_size = 1;
  int64_t bits = 8;

  int64_t size() const { return rows * row_size; }
  int64_t row_bytes() const { return row_size * bits / 8; }
};

inline constexpr int64_t kStored = -1;

/// What a layer reads: `view` of a stream or of its own memory, less the zero point.
struct Operand {
  int64_t stream = kStored;  // the inputs of the code count first, and then its instructions
  StridedView view = {};
  int64_t zero_point = 0;
  Tensor stored = {};  // int16
};

/// One axis of a convolution.
struct Slide {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

inline constexpr int64_t kNoTap = -1;

/// For each position along an axis of the result, `width` positions of the operand. With none the axis stays as it is.
struct Taps {
  int64_t width = 0;
  std::vector<int64_t> positions = {};
  std::vector<int64_t> weights = {};
};

/// Straight lines between points, rounded down, and level beyond the first and the last.
struct Curve {
  std::vector<int64_t> xs = {};
  std::vector<int64_t> ys = {};

  bool empty() const { return xs.empty(); }
};

/// One number for all channels, or one for each. The channels are the last axis of the result.
using ByChannel = std::vector<int64_t>;

template <class Number>
Number at_channel(const std::vector<Number>& numbers, int64_t channel) {
  return numbers[numbers.size() == 1 ? 0 : channel];
}

struct Addend {
  Operand operand;  // in the shape of the result
  ByChannel multipliers = {1};
};

/// How every layer ends:
///
///     value = (core * multiplier + bias + Σ addend * its multiplier) >> shift
///     value = (curve(value) * curve_multiplier) >> curve_shift      if there is a curve
///     code  = clamp(value + zero_point, low, high)
struct Finish {
  ByChannel multipliers = {1};
  ByChannel biases = {0};
  std::vector<Addend> addends = {};
  ByChannel shifts = {0};
  Curve curve = {};
  ByChannel curve_multipliers = {1};
  ByChannel curve_shifts = {0};
  int64_t zero_point = 0;
  ByChannel lows = {0};
  ByChannel highs = {0};
};

inline constexpr int kProbabilityBits = 24;
inline constexpr int kNormalizedBits = 16;

/// So that the sum of its squares, times their count, fits 60 bits.
inline constexpr int64_t kMostNormalizedChannels = 1 << 14;
inline constexpr int64_t kMostEpsilon = int64_t{1} << 60;

/// One layer. Its kind tells what `core` is.
struct Instruction {
  enum class Kind {
    kElementwise,  // the operand, or the product of two
    kConv,         // of [images, height, width, channels] with weights [outputs, height, width, channels of a group]
    kProduct,      // the dot products of [..., K] with each row of [..., N, K]
    kTapSum,       // over all combinations of the axes' taps, each times the product of their weights
    kTapMax,       // the largest of the same elements
    kConcat,       // the operands in a row along `axis`, each times its gain
    kSoftmax,      // e = exponential(x - largest) along the last axis; (e << kProbabilityBits) / Σ e
    kLayerNorm,    // (x - mean) / deviation along the last axis, with kNormalizedBits after the point
  };

  Kind kind = Kind::kElementwise;
  std::string name = {};       // the user's node
  std::string operation = {};  // for reports
  int64_t macs = 0;            // the model's own

  Extents extents = {};
  int64_t row_axes = 0;  // how many leading axes count the rows
  int64_t bits = 8;
  std::vector<Operand> operands = {};

  std::array<Slide, 2> slides = {};
  int64_t groups = 1;
  Tensor weights = {};      // int8 or int16
  int64_t weight_bits = 8;  // that each takes on the fabric
  std::vector<Taps> taps = {};
  int64_t axis = 0;
  std::vector<int64_t> gains = {};
  Curve exponential = {};
  int64_t epsilon = 1;  // times the square of the channels' count

  Finish finish = {};

  Stream result() const;

  /// The operands, and then those of the addends.
  std::vector<const Operand*> reads() const;
};

/// How the host turns a tensor into codes, or back. Bytes pass as they are, and floats are codes times `step`.
struct HostTensor {
  DType dtype = DType::kFloat32;
  float step = 1;
};

struct Input {
  HostTensor host;
  Stream stream;
};

struct Output {
  HostTensor host;
  Operand source;  // the host reads through its view, and so transposes at no cost to the fabric
};

/// Layers that run with no help from the host. Each reads only inputs and earlier layers.
struct Code {
  std::vector<Input> inputs;
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;

  Stream stream(int64_t index) const;
};

/// Of a stream, or of a view of one.
inline constexpr int64_t kMostElements = int64_t{1} << 31;

/// Fails on code that could read beyond a stream or a table, or has too many rows to follow. All that runs code relies
/// on it.
void check(const Code& code);

/// LayerNorm multiplies by the reciprocal of the deviation, as `(x * multiplier) >> shift`.
struct InverseRoot {
  int64_t multiplier;
  int64_t shift;
};

/// `2^kNormalizedBits / sqrt(square)` to 30 bits, for a square from 1 to 2^61.
InverseRoot inverse_root(int64_t square);

}  // namespace edgewise::dataflow
