#include "runtime/steps/depthwise_plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kDepthwisePixels;

constexpr int64_t kTilePixels = 2 * kDepthwisePixels;
constexpr int64_t kSumsPerStrip = 1536;
constexpr int64_t kSumsSlack = 2 * kernels::kVectorBytes;

/// A sequence is one long row here, since the kernel works along rows.
ImageWindow with_wide_rows(ImageWindow window) {
  const bool is_one_pixel_wide = window.x.input == 1 && window.x.output == 1 && window.x.kernel == 1;
  if (is_one_pixel_wide) std::swap(window.x, window.y);
  return window;
}

}  // namespace

DepthwisePlan::DepthwisePlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window)
    : is_integer_(ops::is_8_bit(request.dtype(ops::kData))),
      kernel_(is_integer_ ? request.kernels.depthwise_codes : request.kernels.depthwise_floats),
      window_(with_wide_rows(window)),
      stager_(request.kernels, window_, format_of(request.dtype(ops::kData), fused.input_zero_point),
              is_integer_ ? kernels::Product::kBytes : kernels::Product::kFloats,
              reach(window_.x, round_up(window_.x.output, kDepthwisePixels))),
      finisher_(request, fused, kernels::Element::kFloat, window.channels),
      strip_(std::max<int64_t>(kSumsPerStrip / window.channels / kTilePixels, 1) * kTilePixels),
      taps_bytes_(round_up(window.taps() * static_cast<int64_t>(sizeof(std::byte*)), kAlignment)),
      sums_bytes_(round_up(strip_ * window.channels * kernels::kStepBytes + kSumsSlack, kAlignment)),
      slot_bytes_(round_up(checked_add(stager_.row_bytes(), kernels::kVectorBytes), kAlignment)) {}

int64_t DepthwisePlan::scratch_bytes() const {
  return checked_add(taps_bytes_ + sums_bytes_,
                     checked_multiply(window_.planes(), checked_multiply(reach(window_.y, 1), slot_bytes_)));
}

void DepthwisePlan::compute_rows(const StepData& data, const std::byte* weights, int64_t begin, int64_t end,
                                 std::byte* scratch) const {
  const ops::WindowAxis& y = window_.y;
  const ops::WindowAxis& x = window_.x;
  const int64_t channels = window_.channels;
  const int64_t slots = reach(y, 1);
  auto* taps = reinterpret_cast<const std::byte**>(scratch);
  std::byte* sums = scratch + taps_bytes_;
  const auto slot_of = [&](int64_t plane, int64_t input_row) {
    return sums + sums_bytes_ + (plane * slots + input_row % slots) * slot_bytes_;
  };
  const int64_t planes = window_.planes();
  const int64_t pixel_bytes = channels * stager_.item_size();
  const int64_t taps_per_run = x.dilation == 1 && kernels::has_depthwise_runs(x.kernel, x.stride) ? x.kernel : 1;
  kernels::DepthwiseJob job{taps, window_.taps() / taps_per_run, taps_per_run, x.stride, 0, channels, weights, sums};

  int64_t next_to_stage = 0;
  for (int64_t row = begin; row < end; ++row) {
    const int64_t top = row % y.output * y.stride;
    next_to_stage = top == 0 ? 0 : std::max(next_to_stage, top);
    const std::byte** next_tap = taps;
    for (int64_t plane = 0; plane < planes; ++plane) {
      const int64_t image = window_.source(row / y.output, plane);
      for (int64_t input_row = next_to_stage; input_row < top + slots; ++input_row) {
        stager_.stage(data.input(ops::kData), image, input_row, 1, slot_of(plane, input_row));
      }
      for (int64_t down = 0; down < y.kernel; ++down) {
        const std::byte* staged = slot_of(plane, top + down * y.dilation);
        for (int64_t across = 0; across < x.kernel; across += taps_per_run) {
          *next_tap++ = staged + across * x.dilation * pixel_bytes;
        }
      }
    }
    next_to_stage = top + slots;
    for (int64_t first = 0; first < x.output; first += strip_) {
      for (int64_t tap = 0; tap < job.run_count && first > 0; ++tap) {
        taps[tap] += strip_ * x.stride * pixel_bytes;
      }
      job.pixels = std::min(strip_, x.output - first);
      kernel_(job);
      finisher_.run(data, sums, row * x.output + first, job.pixels, 0, channels);
    }
  }
}

void DepthwisePlan::run(const StepData& data, const std::byte* weights) const {
  data.for_ranges(
      window_.images * window_.y.output, window_.x.output * window_.channels,
      [&](int64_t begin, int64_t end, int thread) { compute_rows(data, weights, begin, end, data.scratch(thread)); });
}

}  // namespace edgewise::runtime
