#pragma once

#include "kernels/kernel_set.hpp"

namespace edgewise::kernels {

/// Weights as a model stores them, seen as [column][input channel][tap] through strides, in elements.
struct WeightView {
  const std::byte* data = nullptr;
  Element element = Element::kFloat;
  const int32_t* zero_points = nullptr;  // for each column, unless they are floats
  int64_t column_stride = 0;
  int64_t channel_stride = 0;
  int64_t tap_stride = 0;
};

/// How the weights of a DotJob lie: group by group, panel by panel, run by run.
struct PanelLayout {
  bool is_integer = false;
  int64_t groups = 1;
  int64_t columns = 0;   // of one group
  int64_t channels = 0;  // likewise
  int64_t runs = 1;
  int64_t taps_per_run = 1;  // taps whose inputs follow each other in memory are read as one run

  /// The bytes of one input or weight: a float, or an int16.
  int64_t item_size() const { return is_integer ? 2 : 4; }
  int64_t steps_per_run() const { return (taps_per_run * channels * item_size() + kStepBytes - 1) / kStepBytes; }
  int64_t paired_steps_per_run() const { return paired_steps(taps_per_run * channels); }
  int64_t panels_per_group() const { return (columns + kPanelWidth - 1) / kPanelWidth; }
  int64_t panel_bytes() const { return (runs * steps_per_run() + (is_integer ? 1 : 0)) * kPanelStepBytes; }
  int64_t total_bytes() const { return groups * panels_per_group() * panel_bytes(); }
};

/// Leaves the padding as it finds it, which must be zero.
void pack_panels(const WeightView& weights, const PanelLayout& layout, std::byte* packed);

/// For a DepthwiseJob, into zeros. Floats are [vector of channels][tap][lane]. Integers are [vector of channels][pair
/// of taps], and then in the order of the kernels' `interleave`.
void pack_depthwise(const WeightView& weights, int64_t channels, int64_t taps, std::byte* packed);
int64_t depthwise_bytes(bool is_integer, int64_t channels, int64_t taps);

/// Transforms 3x3 integer weights, into zeros: for each panel of columns, one panel of `layout` for each Winograd
/// point. They come out four times too large, which keeps them whole.
void pack_winograd(const WeightView& weights, const PanelLayout& layout, std::byte* packed);

}  // namespace edgewise::kernels
