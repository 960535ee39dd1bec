#pragma once

#include "runtime/steps/dot_plan.hpp"

namespace edgewise::runtime {

/// A 3x3 integer convolution by Winograd's F(4x4, 3x3): 36 products for 16 results instead of 144, and the very same
/// sums. A task is a band of neighbouring patches times a block of output channels.
///
/// Transformed weights are eight times as large. They are stored where several bands read them, or while the engine is
/// small. Otherwise a task transforms its own, which costs as much as five more patches.
class WinogradPlan {
 public:
  /// For an ungrouped ConvLayer: whether it is exact, and likely to be faster than `direct` products.
  static bool suits(const LaunchRequest& request, const ImageWindow& window, const kernels::WeightFacts& weights,
                    kernels::Product direct);

  /// `layout` is that of one point's panels.
  WinogradPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
               const kernels::PanelLayout& layout);

  bool stores_points() const { return stores_points_; }
  int64_t packed_bytes() const;
  void pack(const kernels::WeightView& weights, std::byte* packed) const;

  int64_t scratch_bytes() const;
  void run(const StepData& data, const std::byte* input, const std::byte* packed);

 private:
  /// Where the results of a patch start.
  struct Place {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Place place_of(int64_t patch) const;
  void transform_input(const std::byte* input, int64_t first, int64_t count, std::byte* points) const;
  int64_t filters_in(int64_t panels) const { return panels * layout_.panel_bytes() / layout_.item_size(); }
  void multiply(const std::byte* points, int64_t count, const std::byte* packed, const ColumnBlock& block,
                std::byte* sums) const;
  void finish(const StepData& data, int64_t first, int64_t count, const ColumnBlock& block, std::byte* sums) const;

  const kernels::KernelSet* kernels_;
  ImageWindow window_;
  kernels::PanelLayout layout_;
  kernels::Format format_;
  Finisher finisher_;
  std::vector<std::byte> padding_;  // one pixel of zero points
  int64_t patches_across_;
  int64_t patches_down_;
  int64_t patches_;
  bool stores_points_;
  int64_t band_patches_ = 0;
  int64_t input_stride_ = 0;  // the bytes of one point's inputs, for a whole band
  int64_t sums_stride_ = 0;   // and of its sums
  int64_t row_stride_ = 0;    // and of one row of results
  std::vector<ColumnBlock> blocks_;
  std::vector<PreparedBand> transformed_;
};

}  // namespace edgewise::runtime
