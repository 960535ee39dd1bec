#pragma once

#include "runtime/steps/dot_plan.hpp"

namespace edgewise::runtime {

/// A 3x3 integer convolution by Winograd's F(2x2, 3x3): 16 products for four results instead of 36, and the very same
/// sums. A task is a band of neighbouring patches times a block of output channels.
class WinogradPlan {
 public:
  /// For an ungrouped ConvLayer. The answer does not depend on the input's size, so a step's weights are packed one
  /// way.
  static bool suits(const LaunchRequest& request, const ImageWindow& window);

  /// `layout` is that of one point's panels.
  WinogradPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
               const kernels::PanelLayout& layout);

  int64_t scratch_bytes() const;
  void run(const StepData& data, const std::byte* input, const std::byte* panels);

 private:
  /// Where the results of a patch start.
  struct Place {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Place place_of(int64_t patch) const;
  void transform_input(const std::byte* input, int64_t first, int64_t count, std::byte* points) const;
  void multiply(const std::byte* points, int64_t count, const std::byte* panels, const ColumnBlock& block,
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
  int64_t band_patches_ = 0;
  int64_t input_stride_ = 0;  // the bytes of one point's inputs, for a whole band
  int64_t sums_stride_ = 0;   // and of its sums
  std::vector<ColumnBlock> blocks_;
  std::vector<PreparedBand> transformed_;
};

}  // namespace edgewise::runtime
