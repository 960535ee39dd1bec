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
  Product product = Product::kFloats;
  int64_t groups = 1;
  int64_t columns = 0;   // of one group
  int64_t channels = 0;  // likewise
  int64_t runs = 1;
  int64_t taps_per_run = 1;  // taps whose inputs follow each other in memory are read as one run
  int64_t lane_steps = 0;    // as in DotJob; 0 for any other kind of product
  bool pairs_steps = false;  // for ByteProducts::kPairedSteps

  int64_t item_size() const { return size_of(product); }
  int64_t run_bytes() const { return taps_per_run * channels * item_size(); }

  int64_t steps_per_run() const {
    const int64_t steps = (run_bytes() + kStepBytes - 1) / kStepBytes;
    return pairs_steps ? steps + steps % 2 : steps;
  }

  int64_t blocks_per_run() const { return lane_steps == 0 ? 0 : (steps_per_run() + lane_steps - 1) / lane_steps; }
  int64_t panels_per_group() const { return (columns + kPanelWidth - 1) / kPanelWidth; }

  int64_t panel_bytes() const {
    return (runs * (steps_per_run() + blocks_per_run()) + (product == Product::kBytes ? 1 : 0)) * kPanelStepBytes;
  }

  int64_t total_bytes() const { return groups * panels_per_group() * panel_bytes(); }
};

/// Leaves the padding as it finds it, which must be zero. Bytes need the inputs' zero point, as the kernel sees them.
void pack_panels(const WeightView& weights, const PanelLayout& layout, std::byte* packed, int32_t input_zero_point = 0);

/// How the weights of a DepthwiseJob lie: for each vector of channels, what its sums start from, and then run by run.
struct DepthwiseLayout {
  Product product;  // shorts are pairs of pixels
  int64_t channels;
  int64_t runs;
  int64_t taps_per_run;
  int64_t stride;

  int64_t item_size() const { return size_of(product); }
  int64_t lanes() const { return product == Product::kShorts ? kLanes : kPanelWidth; }
  int64_t stacked_runs() const { return product == Product::kBytes ? kStackedRuns : 1; }
  int64_t padded_runs() const { return (runs + stacked_runs() - 1) / stacked_runs() * stacked_runs(); }

  int64_t weights_per_run() const {
    return product == Product::kShorts ? paired_weights(taps_per_run, stride) : taps_per_run;
  }

  int64_t group_bytes() const {
    return (1 + padded_runs() / stacked_runs() * weights_per_run()) * lanes() * kStepBytes;
  }
  int64_t total_bytes() const { return (channels + lanes() - 1) / lanes() * group_bytes(); }
};

/// Into zeros. The zero point is the unsigned one.
void pack_depthwise(const WeightView& weights, const DepthwiseLayout& layout, int32_t input_zero_point,
                    std::byte* packed);

/// Some columns of 3x3 weights that fit bytes, for a WinogradWeightsJob whose points are to be panels. Into zeros.
void pack_filters(const WeightView& weights, int64_t first_column, int64_t columns, int64_t channels, std::byte* taps);

}  // namespace edgewise::kernels
