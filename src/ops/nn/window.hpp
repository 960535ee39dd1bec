#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// One spatial axis of a sliding window, with every default and automatic padding resolved.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;  // as declared: with ceil_mode the last window may reach further
};

/// The attributes that convolutions and pools share. An empty list stands for its default.
struct Window {
  enum class AutoPad { kNotSet, kSameUpper, kSameLower, kValid };

  Extents kernel_shape = {};  // optional in a convolution, whose weights tell
  Extents strides = {};
  Extents dilations = {};
  Extents pads = {};  // all beginnings, then all ends
  AutoPad auto_pad = AutoPad::kNotSet;
  bool ceil_mode = false;

  void fields(Fields& field);

  int64_t stride(size_t axis) const { return strides.empty() ? 1 : strides[axis]; }
  int64_t dilation(size_t axis) const { return dilations.empty() ? 1 : dilations[axis]; }

  /// The spatial sizes of the result. Fails on attributes that do not fit the rank or make no sense.
  Shape output_sizes(std::span<const Dim> input, std::span<const int64_t> kernel) const;

  std::vector<WindowAxis> resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const;
};

}  // namespace edgewise::ops
