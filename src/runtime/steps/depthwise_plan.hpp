#pragma once

#include "runtime/steps/finisher.hpp"
#include "runtime/steps/staging.hpp"

namespace edgewise::runtime {

/// A depthwise convolution, row by row through a ring of staged input rows for each plane.
class DepthwisePlan {
 public:
  DepthwisePlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window);

  int64_t scratch_bytes() const;
  void run(const StepData& data, const std::byte* weights) const;

 private:
  void compute_rows(const StepData& data, const std::byte* weights, int64_t begin, int64_t end,
                    std::byte* scratch) const;

  bool is_integer_;
  void (*kernel_)(const kernels::DepthwiseJob&);
  ImageWindow window_;
  RowStager stager_;
  Finisher finisher_;
  int64_t strip_;  // the pixels that are summed before they are finished
  int64_t taps_bytes_;
  int64_t sums_bytes_;
  int64_t slot_bytes_;
};

}  // namespace edgewise::runtime
