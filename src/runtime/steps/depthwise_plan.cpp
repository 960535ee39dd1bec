#include "runtime/steps/depthwise_plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kDepthwisePixels;

constexpr int64_t kSumsPerStrip = 1536;
constexpr int64_t kVectorBytes = kernels::kLanes * sizeof(float);

/// A sequence is one long row here, since the kernel works along rows.
ImageWindow with_wide_rows(ImageWindow window) {
  const bool is_one_pixel_wide = window.x.input == 1 && window.x.output == 1 && window.x.kernel == 1;
  if (is_one_pixel_wide) std::swap(window.x, window.y);
  return window;
}

}  // namespace

DepthwisePlan::DepthwisePlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window)
    : kernels_(&request.kernels),
      window_(with_wide_rows(window)),
      stager_(request.kernels, window_, format_of(request.dtype(ops::kData), fused.input_zero_point), sizeof(float),
              reach(window_.x, round_up(window_.x.output, kDepthwisePixels))),
      finisher_(request, fused, kernels::Element::kFloat, window.channels),
      strip_(std::max<int64_t>(kSumsPerStrip / window.channels / kDepthwisePixels, 1) * kDepthwisePixels),
      taps_bytes_(round_up(window.taps() * static_cast<int64_t>(sizeof(float*)), kAlignment)),
      sums_bytes_(round_up(strip_ * window.channels * static_cast<int64_t>(sizeof(float)) + kVectorBytes, kAlignment)),
      slot_bytes_(round_up(checked_add(stager_.row_bytes(), kVectorBytes), kAlignment)) {}

int64_t DepthwisePlan::scratch_bytes() const {
  return checked_add(taps_bytes_ + sums_bytes_, checked_multiply(reach(window_.y, 1), slot_bytes_));
}

void DepthwisePlan::compute_rows(const StepData& data, const float* weights, int64_t begin, int64_t end,
                                 std::byte* scratch) const {
  const ops::WindowAxis& y = window_.y;
  const ops::WindowAxis& x = window_.x;
  const int64_t channels = window_.channels;
  const int64_t slots = reach(y, 1);
  auto* taps = reinterpret_cast<const float**>(scratch);
  std::byte* sums = scratch + taps_bytes_;
  const auto slot_of = [&](int64_t input_row) { return sums + sums_bytes_ + input_row % slots * slot_bytes_; };
  kernels::DepthwiseJob job{taps,     window_.taps(), x.stride * channels,           0,
                            channels, weights,        reinterpret_cast<float*>(sums)};

  int64_t next_to_stage = 0;
  for (int64_t row = begin; row < end; ++row) {
    const int64_t top = row % y.output * y.stride;
    next_to_stage = top == 0 ? 0 : std::max(next_to_stage, top);
    for (; next_to_stage < top + slots; ++next_to_stage) {
      stager_.stage(data.input(ops::kData), row / y.output, next_to_stage, 1, slot_of(next_to_stage));
    }
    for (int64_t down = 0; down < y.kernel; ++down) {
      const auto* staged = reinterpret_cast<const float*>(slot_of(top + down * y.dilation));
      for (int64_t across = 0; across < x.kernel; ++across) {
        taps[down * x.kernel + across] = staged + across * x.dilation * channels;
      }
    }
    for (int64_t first = 0; first < x.output; first += strip_) {
      for (int64_t tap = 0; tap < job.tap_count && first > 0; ++tap) {
        taps[tap] += strip_ * job.pixel_stride;
      }
      job.pixels = std::min(strip_, x.output - first);
      kernels_->depthwise(job);
      finisher_.run(data, sums, row * x.output + first, job.pixels, 0, channels);
    }
  }
}

void DepthwisePlan::run(const StepData& data, const float* weights) const {
  data.for_ranges(
      window_.images * window_.y.output, window_.x.output * window_.channels,
      [&](int64_t begin, int64_t end, int thread) { compute_rows(data, weights, begin, end, data.scratch(thread)); });
}

}  // namespace edgewise::runtime
