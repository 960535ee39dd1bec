#include "runtime/steps/winograd_plan.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kPanelWidth;
using kernels::kStepBytes;
using kernels::kTileRows;
using kernels::kWinogradPoints;

constexpr int64_t kBandBytes = int64_t{192} * 1024;
constexpr int64_t kLeastBandPatches = 5 * kTileRows;  // every band reads all the weights again
constexpr int64_t kMostBandPatches = 8 * kTileRows;
constexpr int64_t kMostBlockPanels = 4;
constexpr int64_t kTasksPerThread = 2;

/// An odd number of cache lines, so that the points do not all fall into one set of the cache.
int64_t staggered(int64_t bytes) { return (ceil_divide(bytes, kAlignment) | 1) * static_cast<int64_t>(kAlignment); }

}  // namespace

bool WinogradPlan::suits(const LaunchRequest& request, const ImageWindow& window) {
  const auto is_plain = [](const ops::WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!ops::is_8_bit(request.dtype(ops::kData)) || !is_plain(window.y) || !is_plain(window.x)) return false;
  // Sums may wrap on the way, but four times the result must fit.
  const bool is_centred = request.dtype(ops::kWeights) == DType::kInt8 && !request.has(ops::kWeightZeroPoints);
  const int64_t largest_sum = window.taps() * window.channels * 255 * (is_centred ? 128 : 255);
  const bool is_wide = window.channels >= kPanelWidth && request.output_extents().back() >= kPanelWidth;
  return is_wide && 4 * largest_sum <= std::numeric_limits<int32_t>::max();
}

WinogradPlan::WinogradPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                           const kernels::PanelLayout& layout)
    : kernels_(&request.kernels),
      window_(window),
      layout_(layout),
      format_(format_of(request.dtype(ops::kData), fused.input_zero_point)),
      finisher_(request, fused, kernels::Element::kInt32, layout.columns),
      padding_(window.channels, static_cast<std::byte>(fused.input_zero_point)),
      patches_across_(ceil_divide(window.x.output, 2)),
      patches_down_(ceil_divide(window.y.output, 2)),
      patches_(window.images * patches_down_ * patches_across_),
      transformed_(request.threads) {
  const int64_t row_bytes = layout.steps_per_run() * kStepBytes;
  const int64_t most = std::clamp(kBandBytes / (kWinogradPoints * row_bytes), kLeastBandPatches, kMostBandPatches);
  const int64_t bands = ceil_divide(patches_, most);
  band_patches_ = round_up(ceil_divide(patches_, bands), kTileRows);

  const int64_t wanted = request.threads > 1 ? ceil_divide(kTasksPerThread * request.threads, bands) : 1;
  const int64_t blocks = std::max(ceil_divide(layout.panels_per_group(), kMostBlockPanels), wanted);
  blocks_ = split_columns(layout, std::min(blocks, layout.columns / kPanelWidth));
  input_stride_ = staggered(band_patches_ * row_bytes);
  const int64_t most_columns = std::min(layout.columns, kMostBlockPanels * kPanelWidth);
  sums_stride_ = staggered(band_patches_ * most_columns * kStepBytes + kernels::kVectorBytes);
}

// The inputs and the sums of every point, and then two rows of pixels.
int64_t WinogradPlan::scratch_bytes() const {
  return kWinogradPoints * (input_stride_ + sums_stride_) + 4 * sums_stride_;
}

WinogradPlan::Place WinogradPlan::place_of(int64_t patch) const {
  const int64_t row = patch / patches_across_;
  return {row / patches_down_, row % patches_down_ * 2, patch % patches_across_ * 2};
}

void WinogradPlan::transform_input(const std::byte* input, int64_t first, int64_t count, std::byte* points) const {
  const int64_t height = window_.y.input;
  const int64_t width = window_.x.input;
  std::array<const std::byte*, kWinogradPoints> pixels = {};
  for (int64_t patch = 0; patch < count; ++patch) {
    const Place place = place_of(first + patch);
    for (int64_t index = 0; index < kWinogradPoints; ++index) {
      const int64_t y = place.y + index / 4 - window_.y.pad_begin;
      const int64_t x = place.x + index % 4 - window_.x.pad_begin;
      const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
      pixels[index] = is_inside ? input + ((place.image * height + y) * width + x) * window_.channels : padding_.data();
    }
    std::byte* row = points + patch * layout_.steps_per_run() * kStepBytes;
    kernels_->winograd_input({pixels.data(), format_, window_.channels, row, input_stride_});
  }
}

void WinogradPlan::multiply(const std::byte* points, int64_t count, const std::byte* panels, const ColumnBlock& block,
                            std::byte* sums) const {
  std::array<const std::byte*, kMostBandPatches> rows = {};
  for (int64_t patch = 0; patch < count; ++patch) {
    rows[patch] = points + patch * layout_.steps_per_run() * kStepBytes;
  }
  const int64_t panel_stride = kWinogradPoints * layout_.panel_bytes();
  for (int64_t point = 0; point < kWinogradPoints; ++point) {
    const int64_t offset = point * input_stride_;
    kernels_->dot_integers({rows.data(), count, &offset, 1, layout_.steps_per_run(), layout_.paired_steps_per_run(),
                            panels + block.first_panel * panel_stride + point * layout_.panel_bytes(), panel_stride,
                            block.columns, sums + point * sums_stride_});
  }
}

void WinogradPlan::finish(const StepData& data, int64_t first, int64_t count, const ColumnBlock& block,
                          std::byte* sums) const {
  std::byte* upper = sums + kWinogradPoints * sums_stride_;
  std::byte* lower = upper + 2 * sums_stride_;
  const int64_t width = window_.x.output;
  const int64_t channel = block.first_panel * kPanelWidth;
  for (int64_t done = 0; done < count;) {
    const Place place = place_of(first + done);
    const int64_t patches = std::min(count - done, patches_across_ - place.x / 2);
    kernels_->winograd_output(
        {sums + done * block.columns * kStepBytes, sums_stride_, patches, block.columns, upper, lower});
    const int64_t pixel = (place.image * window_.y.output + place.y) * width + place.x;
    const int64_t pixels = std::min(2 * patches, width - place.x);
    finisher_.run(data, upper, pixel, pixels, channel, block.columns);
    if (place.y + 1 < window_.y.output) finisher_.run(data, lower, pixel + width, pixels, channel, block.columns);
    done += patches;
  }
}

void WinogradPlan::run(const StepData& data, const std::byte* input, const std::byte* panels) {
  std::fill(transformed_.begin(), transformed_.end(), PreparedBand{});
  const int64_t blocks = std::ssize(blocks_);
  data.pool.run(ceil_divide(patches_, band_patches_) * blocks, [&](int64_t task, int thread) {
    const int64_t band = task / blocks;
    const int64_t first = band * band_patches_;
    const int64_t count = std::min(band_patches_, patches_ - first);
    std::byte* points = data.scratch(thread);
    std::byte* sums = points + kWinogradPoints * input_stride_;
    if (transformed_[thread].band != band) transform_input(input, first, count, points);
    transformed_[thread].band = band;
    multiply(points, count, panels, blocks_[task % blocks], sums);
    finish(data, first, count, blocks_[task % blocks], sums);
  });
}

}  // namespace edgewise::runtime
