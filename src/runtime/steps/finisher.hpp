#pragma once

#include "base/aligned_vector.hpp"
#include "ops/layers/layer.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// A job with a layer's formats and activation filled in, but for those of the source.
kernels::FinishJob finish_job_for(const LaunchRequest& request, const ops::Fused& fused);

/// Narrow rows that lie back to back are finished several at a time, as one row of whole blocks. This is how many.
int64_t rows_to_merge(int64_t columns);

/// Runs `job`, whose rows lie back to back everywhere and whose scale and bias repeat `rows_to_merge` times.
void finish_merged(const kernels::KernelSet& kernels, kernels::FinishJob job,
                   const kernels::CodeBounds* bounds = nullptr);

/// Turns the sums of a weighted layer into its results, which are [pixels][channels].
class Finisher {
 public:
  /// A sum has so many `products`. A scale or a bias that is computed has a value for each channel.
  Finisher(const LaunchRequest& request, const ops::Fused& fused, int64_t channels, int64_t products);

  /// `sums` is dense: [pixels][channels].
  void run(const StepData& data, const std::byte* sums, int64_t first_pixel, int64_t pixels, int64_t first_channel,
           int64_t channels) const;

  /// Lets `job` fetch what finishing it will touch.
  void announce(const StepData& data, int64_t first_pixel, int64_t first_channel, kernels::DotJob& job) const;

 private:
  bool stays_within_int32(int64_t products) const;
  void bound_codes();
  float multiplier_of(size_t column) const;

  const kernels::KernelSet* kernels_;
  kernels::FinishJob job_;
  int64_t channels_;
  AlignedVector<float> scale_;  // empty where it is computed, as the bias
  AlignedVector<float> bias_;
  AlignedVector<float> residual_scales_;  // empty where there are none, as the factors
  AlignedVector<float> factors_;

  // The CodeBounds, or empty.
  AlignedVector<float> multipliers_;
  AlignedVector<uint8_t> lowest_;
  AlignedVector<uint8_t> highest_;
};

}  // namespace edgewise::runtime
