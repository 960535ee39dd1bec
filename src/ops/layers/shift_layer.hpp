#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// A convolution for a device that rescales by shifts alone. It reads int8 codes, channels last, with no zero point.
///
///     result = clamp((addend + sum) >> shift, lows, highs)
///
/// The shift rounds down, and goes left if it is negative. The addend is a bias, or the int32 result of another such
/// layer; a chain of them adds up several convolutions, each on a scale of its own.
struct ShiftLayer {
  /// The weights are int8 [M, C / group, height, width]. The others are int32, and go by output channel unless the
  /// addend is whole. Only codes are clamped.
  enum Input : size_t { kCodes, kFilters, kAddend, kLows, kHighs, kInputCount };

  Window window = {};
  int64_t group = 1;

  /// Each filter has one tap, which serves the whole of `kernel_shape`.
  bool pools = false;
  int64_t shift = 0;
  DType output_dtype = DType::kInt32;  // or int8, or float32 for the nearest float

  static std::string_view name() { return "ShiftLayer"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
};

}  // namespace edgewise::ops
