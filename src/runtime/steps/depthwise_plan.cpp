#include "runtime/steps/depthwise_plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kDepthwisePixels;
using kernels::Product;

constexpr int64_t kTilePixels = 2 * kDepthwisePixels;
constexpr int64_t kSumsPerStrip = 2560;
constexpr int64_t kSumsSlack = kernels::kWidestVectorBytes;

/// A sequence is one long row here, since the kernel works along rows.
ImageWindow with_wide_rows(ImageWindow window) {
  const bool is_one_pixel_wide = window.x.input == 1 && window.x.output == 1 && window.x.kernel == 1;
  if (is_one_pixel_wide) std::swap(window.x, window.y);
  return window;
}

Product product_for(const LaunchRequest& request, bool weights_fit_bytes) {
  if (!ops::is_8_bit(request.dtype(ops::kData))) return Product::kFloats;
  return weights_fit_bytes && request.kernels.depthwise_bytes != nullptr ? Product::kBytes : Product::kShorts;
}

auto kernel_for(const kernels::KernelSet& kernels, Product product) {
  if (product == Product::kFloats) return kernels.depthwise_floats;
  return product == Product::kShorts ? kernels.depthwise_pairs : kernels.depthwise_bytes;
}

kernels::DepthwiseLayout layout_for(const ImageWindow& window, Product product) {
  const ops::WindowAxis& x = window.x;
  const int64_t taps_per_run = x.dilation == 1 && kernels::has_depthwise_runs(x.kernel, x.stride) ? x.kernel : 1;
  return {product, window.channels, window.taps() / taps_per_run, taps_per_run, x.stride};
}

}  // namespace

DepthwisePlan::DepthwisePlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                             bool weights_fit_bytes)
    : window_(with_wide_rows(window)),
      layout_(layout_for(window_, product_for(request, weights_fit_bytes))),
      pixels_per_position_(is_paired() && layout_.taps_per_run > 1 ? 2 : 1),
      positions_(ceil_divide(reach(window_.x, round_up(window_.x.output, kDepthwisePixels)), pixels_per_position_)),
      stager_(request.kernels, window_, format_of(request.dtype(ops::kData), fused.input_zero_point),
              is_paired() ? Product::kBytes : layout_.product,
              is_paired() ? (positions_ - 1) * pixels_per_position_ + 2 : positions_),
      finisher_(request, fused, window.channels, window.taps()),
      strip_(std::max<int64_t>(kSumsPerStrip / window.channels / kTilePixels, 1) * kTilePixels),
      taps_bytes_(round_up(layout_.padded_runs() * static_cast<int64_t>(sizeof(std::byte*)), kAlignment)),
      sums_bytes_(round_up(strip_ * window.channels * kernels::kStepBytes + kSumsSlack, kAlignment)),
      padded_bytes_(is_paired() ? round_up(checked_add(stager_.row_bytes(), kernels::kLanes), kAlignment) : 0),
      slot_bytes_(round_up(is_paired() ? checked_multiply(group_step(), ceil_divide(window.channels, kernels::kLanes))
                                       : checked_add(stager_.row_bytes(), kernels::kWidestVectorBytes),
                           kAlignment)) {}

int64_t DepthwisePlan::scratch_bytes() const {
  return checked_add(taps_bytes_ + sums_bytes_ + padded_bytes_,
                     checked_multiply(window_.planes(), checked_multiply(reach(window_.y, 1), slot_bytes_)));
}

void DepthwisePlan::stage(const StepData& data, int64_t image, int64_t row, std::byte* padded, std::byte* slot) const {
  stager_.stage(data.input(ops::kData), image, row, 1, is_paired() ? padded : slot);
  if (!is_paired()) return;
  data.kernels.pair_pixels({padded, window_.channels, pixels_per_position_, positions_, slot, group_step()});
}

void DepthwisePlan::compute_rows(const StepData& data, const std::byte* weights, int64_t begin, int64_t end,
                                 std::byte* scratch) const {
  const ops::WindowAxis& y = window_.y;
  const ops::WindowAxis& x = window_.x;
  const int64_t channels = window_.channels;
  const int64_t slots = reach(y, 1);
  auto* taps = reinterpret_cast<const std::byte**>(scratch);
  std::byte* sums = scratch + taps_bytes_;
  std::byte* padded = sums + sums_bytes_;
  const auto slot_of = [&](int64_t plane, int64_t input_row) {
    return padded + padded_bytes_ + (plane * slots + input_row % slots) * slot_bytes_;
  };
  const int64_t planes = window_.planes();
  const int64_t position_bytes = is_paired() ? kernels::kVectorBytes : channels * layout_.item_size();
  const auto kernel = kernel_for(data.kernels, layout_.product);
  kernels::DepthwiseJob job{taps, layout_.padded_runs(), layout_.taps_per_run, x.stride, 0, channels, weights,
                            sums, group_step()};

  int64_t next_to_stage = 0;
  for (int64_t row = begin; row < end; ++row) {
    const int64_t top = row % y.output * y.stride;
    next_to_stage = top == 0 ? 0 : std::max(next_to_stage, top);
    const std::byte** next_tap = taps;
    for (int64_t plane = 0; plane < planes; ++plane) {
      const int64_t image = window_.source(row / y.output, plane);
      for (int64_t input_row = next_to_stage; input_row < top + slots; ++input_row) {
        stage(data, image, input_row, padded, slot_of(plane, input_row));
      }
      for (int64_t down = 0; down < y.kernel; ++down) {
        const std::byte* staged = slot_of(plane, top + down * y.dilation);
        for (int64_t across = 0; across < x.kernel; across += layout_.taps_per_run) {
          *next_tap++ = staged + across * x.dilation * position_bytes;
        }
      }
    }
    std::fill(next_tap, taps + job.run_count, taps[0]);  // their weights are zero
    next_to_stage = top + slots;
    for (int64_t first = 0; first < x.output; first += strip_) {
      for (int64_t tap = 0; tap < job.run_count && first > 0; ++tap) {
        taps[tap] += strip_ * x.stride / pixels_per_position_ * position_bytes;
      }
      job.pixels = std::min(strip_, x.output - first);
      kernel(job);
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
