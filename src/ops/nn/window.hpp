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

  /// Fails on attributes that do not fit the kernel's rank or make no sense.
  void validate(std::span<const int64_t> kernel) const;

  /// The kernel of a convolution with these weights: none while it is open. Fails if `kernel_shape` disagrees.
  std::optional<Extents> kernel_of(const Shape& weights) const;

  /// How many input positions a window covers, the gaps of its dilation included.
  int64_t reach(size_t axis, int64_t kernel) const { return (kernel - 1) * dilation(axis) + 1; }

  /// Whether the padding follows from the input's size.
  bool pads_to_same() const { return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower; }

  /// What `pads` says, which counts only without `auto_pad`.
  int64_t declared_pad_begin(size_t axis) const;
  int64_t declared_pad_end(size_t axis) const;

  /// The same windows, with padding at the ends in place of `ceil_mode`. For a pool.
  Window without_ceil_mode() const;

  /// Adapts the attributes of a node whose weights, if it has any, are input 1.
  void write(NodeWriter& node) const;
};

/// Fails unless the attribute `name` is left out, or has `length` values from `least` to the largest int32.
void check_window_list(std::string_view name, std::span<const int64_t> values, size_t length, int64_t least);

/// For each tap of the kernel, and within it for `count` windows from number `first` on: the offset that it reads in
/// one channel of the input, or -1 in the padding.
std::vector<int64_t> tap_offsets(std::span<const WindowAxis> axes, int64_t first, int64_t count);

/// For a pool: drops a `ceil_mode` or `dilations` that changes nothing.
void drop_idle_attributes(const Window& window, NodeWriter& node);

/// The sizes after batch and channels.
template <class Size>
std::span<const Size> spatial(const std::vector<Size>& sizes) {
  return std::span(sizes).subspan(2);
}

}  // namespace edgewise::ops
