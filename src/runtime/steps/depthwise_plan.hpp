#pragma once

#include "kernels/packing.hpp"
#include "runtime/steps/finisher.hpp"
#include "runtime/steps/staging.hpp"

namespace edgewise::runtime {

/// A depthwise convolution, row by row through a ring of staged input rows for each plane.
class DepthwisePlan {
 public:
  DepthwisePlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                bool weights_fit_bytes);

  const kernels::DepthwiseLayout& layout() const { return layout_; }
  int64_t scratch_bytes() const;
  void run(const StepData& data, const std::byte* weights) const;

 private:
  void stage(const StepData& data, int64_t image, int64_t row, std::byte* padded, std::byte* slot) const;
  bool is_paired() const { return layout_.product == kernels::Product::kShorts; }
  int64_t group_step() const { return positions_ * kernels::kVectorBytes; }
  void compute_rows(const StepData& data, const std::byte* weights, int64_t begin, int64_t end,
                    std::byte* scratch) const;

  ImageWindow window_;
  kernels::DepthwiseLayout layout_;
  int64_t pixels_per_position_;
  int64_t positions_;  // of a row in the ring
  RowStager stager_;
  Finisher finisher_;
  int64_t strip_;  // the pixels that are summed before they are finished
  int64_t taps_bytes_;
  int64_t sums_bytes_;
  int64_t padded_bytes_;  // of a row of codes on its way into the ring
  int64_t slot_bytes_;
};

}  // namespace edgewise::runtime
