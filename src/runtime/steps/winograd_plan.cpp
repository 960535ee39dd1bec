#include "runtime/steps/winograd_plan.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kPanelWidth;
using kernels::kStepBytes;
using kernels::kTileRows;
using kernels::kWinogradPoints;

using kernels::kWinogradResults;
using kernels::kWinogradSide;

constexpr int64_t kTaps = 9;
constexpr int64_t kBlockPanels = 2;
constexpr int64_t kBandBytes = int64_t{160} * 1024;
constexpr int64_t kLeastBandPatches = 3 * kTileRows;  // every band reads all the weights again
constexpr int64_t kMostBandPatches = 5 * kTileRows;

int64_t count_patches(const ImageWindow& window) {
  return window.images * ceil_divide(window.y.output, kWinogradResults) *
         ceil_divide(window.x.output, kWinogradResults);
}

/// An odd number of cache lines, so that the points do not all fall into one set of the cache.
int64_t staggered(int64_t bytes) { return (ceil_divide(bytes, kAlignment) | 1) * static_cast<int64_t>(kAlignment); }

}  // namespace

bool WinogradPlan::suits(const LaunchRequest& request, const ImageWindow& window, const kernels::WeightFacts& weights,
                         kernels::Product direct) {
  const auto is_plain = [](const ops::WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const int64_t columns = request.output_extents().back();
  const bool is_exact = weights.fit_bytes && weights.largest_sum <= kernels::kLargestWinogradSum;
  const bool is_wide = window.channels >= kPanelWidth && columns >= kPanelWidth;
  // With few patches, transforming the weights takes longer than multiplying.
  if (!is_exact || !is_wide || !is_plain(window.y) || !is_plain(window.x) || count_patches(window) < 2 * kTileRows) {
    return false;
  }

  constexpr double kCyclesPerInput = 5;
  constexpr double kCyclesPerColumn = 9;
  const auto filters = static_cast<double>(window.channels * columns);
  const double per_patch = kWinogradPoints * filters / request.kernels.shorts_per_cycle +
                           kCyclesPerInput * static_cast<double>(window.channels) +
                           kCyclesPerColumn * static_cast<double>(columns);
  const int direct_rate =
      direct == kernels::Product::kBytes ? request.kernels.bytes_per_cycle : request.kernels.shorts_per_cycle;
  const auto taps = static_cast<double>(window.images * window.y.output * window.x.output * window.taps());
  return static_cast<double>(count_patches(window)) * per_patch < taps * filters / direct_rate;
}

WinogradPlan::WinogradPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                           const kernels::PanelLayout& layout)
    : kernels_(&request.kernels),
      window_(window),
      layout_(layout),
      format_(format_of(request.dtype(ops::kData), fused.input_zero_point)),
      finisher_(request, fused, layout.columns, window.taps() * window.channels),
      padding_(window.channels, static_cast<std::byte>(fused.input_zero_point)),
      patches_across_(ceil_divide(window.x.output, kWinogradResults)),
      patches_down_(ceil_divide(window.y.output, kWinogradResults)),
      patches_(count_patches(window)),
      stores_points_(patches_ > kMostBandPatches ||
                     request.weight_cache->affords(request.step, WeightCache::Form::kWinogradPoints,
                                                   kWinogradPoints * layout.total_bytes())),
      transformed_(request.threads) {
  const int64_t row_bytes = layout.steps_per_run() * kStepBytes;
  const int64_t fitting = std::clamp(kBandBytes / (kWinogradPoints * row_bytes), kLeastBandPatches, kMostBandPatches);
  const int64_t most = patches_ <= kMostBandPatches ? kMostBandPatches : fitting;
  band_patches_ = std::min(round_up(ceil_divide(patches_, ceil_divide(patches_, most)), kTileRows), kMostBandPatches);
  constexpr int64_t kBlockColumns = kBlockPanels * kPanelWidth;
  for (int64_t column = 0; column < layout.columns; column += kBlockColumns) {
    blocks_.push_back({0, column / kPanelWidth, std::min(kBlockColumns, layout.columns - column)});
  }
  input_stride_ = staggered(band_patches_ * row_bytes);
  sums_stride_ = staggered(band_patches_ * kBlockColumns * kStepBytes + kernels::kPanelStepBytes);
  row_stride_ = staggered(band_patches_ * kWinogradResults * kBlockColumns * kStepBytes + kernels::kPanelStepBytes);
}

int64_t WinogradPlan::packed_bytes() const {
  return stores_points() ? kWinogradPoints * layout_.total_bytes() : kTaps * filters_in(layout_.panels_per_group());
}

void WinogradPlan::pack(const kernels::WeightView& weights, std::byte* packed) const {
  std::vector<std::byte> taps;
  for (const ColumnBlock& block : blocks_) {
    const int64_t filters = filters_in(ceil_divide(block.columns, kPanelWidth));
    taps.assign(kTaps * filters, std::byte{});
    kernels::pack_filters(weights, block.first_panel * kPanelWidth, block.columns, layout_.channels, taps.data());
    if (!stores_points()) packed = std::copy(taps.begin(), taps.end(), packed);
    for (int64_t row = 0; row < kWinogradSide && stores_points(); ++row) {
      kernels_->winograd_weights({taps.data(), filters, row, packed, filters * layout_.item_size()});
      packed += kWinogradSide * filters * layout_.item_size();
    }
  }
}

int64_t WinogradPlan::scratch_bytes() const {
  const int64_t weights = stores_points() ? 0 : kWinogradSide * staggered(kBlockPanels * layout_.panel_bytes());
  return kWinogradPoints * (input_stride_ + sums_stride_) + std::max(kWinogradResults * row_stride_, weights);
}

WinogradPlan::Place WinogradPlan::place_of(int64_t patch) const {
  const int64_t row = patch / patches_across_;
  return {row / patches_down_, row % patches_down_ * kWinogradResults, patch % patches_across_ * kWinogradResults};
}

void WinogradPlan::transform_input(const std::byte* input, int64_t first, int64_t count, std::byte* points) const {
  const int64_t height = window_.y.input;
  const int64_t width = window_.x.input;
  std::array<const std::byte*, kWinogradPoints> pixels = {};
  for (int64_t patch = 0; patch < count; ++patch) {
    const Place place = place_of(first + patch);
    const std::byte** pixel = pixels.data();
    const int64_t top = place.y - window_.y.pad_begin;
    const int64_t left = place.x - window_.x.pad_begin;
    for (int64_t y = top; y < top + kWinogradSide; ++y) {
      const int64_t row = (place.image * height + y) * width;
      for (int64_t x = left; x < left + kWinogradSide; ++x) {
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        *pixel++ = is_inside ? input + (row + x) * window_.channels : padding_.data();
      }
    }
    std::byte* row = points + patch * layout_.steps_per_run() * kStepBytes;
    kernels_->winograd_input({pixels.data(), format_, window_.channels, row, input_stride_});
  }
}

void WinogradPlan::multiply(const std::byte* points, int64_t count, const std::byte* packed, const ColumnBlock& block,
                            std::byte* sums) const {
  std::array<const std::byte*, kMostBandPatches> rows = {};
  for (int64_t patch = 0; patch < count; ++patch) {
    rows[patch] = points + patch * layout_.steps_per_run() * kStepBytes;
  }
  const int64_t filters = filters_in(ceil_divide(block.columns, kPanelWidth));
  const int64_t point_bytes = filters * layout_.item_size();
  packed += filters_in(block.first_panel) * (stores_points() ? kWinogradPoints * layout_.item_size() : kTaps);
  std::byte* row_of_points = sums + kWinogradPoints * sums_stride_;
  const int64_t stride = staggered(point_bytes);

  int64_t offset = 0;
  kernels::DotJob job{.rows = rows.data(),
                      .row_count = count,
                      .run_offsets = &offset,
                      .run_count = 1,
                      .steps = layout_.steps_per_run(),
                      .panel_stride = layout_.panel_bytes(),
                      .columns = block.columns,
                      // The next point, or this point's share of the next block.
                      .upcoming = packed + (stores_points() ? point_bytes : kTaps * filters),
                      .upcoming_bytes = stores_points() ? point_bytes : kTaps * filters / kWinogradPoints};
  for (int64_t point = 0; point < kWinogradPoints; ++point) {
    if (!stores_points() && point % kWinogradSide == 0) {
      kernels_->winograd_weights({packed, filters, point / kWinogradSide, row_of_points, stride});
    }
    job.panels = stores_points() ? packed + point * point_bytes : row_of_points + point % kWinogradSide * stride;
    job.sums = sums + point * sums_stride_;
    offset = point * input_stride_;
    kernels_->dot_shorts(job);
    job.upcoming += job.upcoming_bytes;
  }
}

void WinogradPlan::finish(const StepData& data, int64_t first, int64_t count, const ColumnBlock& block,
                          std::byte* sums) const {
  std::byte* rows = sums + kWinogradPoints * sums_stride_;
  const int64_t width = window_.x.output;
  for (int64_t done = 0; done < count;) {
    const Place place = place_of(first + done);
    const int64_t patches = std::min(count - done, patches_across_ - place.x / kWinogradResults);
    kernels_->winograd_output(
        {sums + done * block.columns * kStepBytes, sums_stride_, patches, block.columns, rows, row_stride_});
    const int64_t pixels = std::min(kWinogradResults * patches, width - place.x);
    for (int64_t y = place.y; y < std::min(place.y + kWinogradResults, window_.y.output); ++y) {
      finisher_.run(data, rows + (y - place.y) * row_stride_, (place.image * window_.y.output + y) * width + place.x,
                    pixels, block.first_panel * kPanelWidth, block.columns);
    }
    done += patches;
  }
}

void WinogradPlan::run(const StepData& data, const std::byte* input, const std::byte* packed) {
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
    multiply(points, count, packed, blocks_[task % blocks], sums);
    finish(data, first, count, blocks_[task % blocks], sums);
  });
}

}  // namespace edgewise::runtime
