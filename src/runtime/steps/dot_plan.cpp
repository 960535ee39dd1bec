#include "runtime/steps/dot_plan.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kPanelWidth;
using kernels::kTileRows;

// Sized for the smallest caches that are common: 32 KB and 512 KB.
constexpr int64_t kBandBytes = int64_t{160} * 1024;
constexpr int64_t kBlockBytes = int64_t{128} * 1024;
constexpr int64_t kSumsPerStrip = 3072;
constexpr int64_t kSumsBytes = (kSumsPerStrip + kPanelWidth) * kernels::kStepBytes;
constexpr int64_t kMostBlockPanels = 8;

/// Every band reads all the weights again, which fewer pixels would not repay.
constexpr int64_t kLeastBandPixels = 96;

constexpr int64_t kTasksPerThread = 4;
constexpr double kLeastMacsWorthSharing = 2e5;

bool needs_padding(const ops::WindowAxis& axis) { return axis.pad_begin > 0 || reach(axis, axis.output) > axis.input; }

kernels::Element byte_inputs_of(const kernels::KernelSet& kernels) {
  return kernels.byte_products == kernels::ByteProducts::kSigned ? kernels::Element::kInt8 : kernels::Element::kUint8;
}

bool can_read_in_place(const LaunchRequest& request, const ImageWindow& window, const kernels::PanelLayout& layout) {
  const kernels::Element input = format_of(request.dtype(ops::kData)).element;
  const bool has_whole_steps = layout.run_bytes() == layout.steps_per_run() * kernels::kStepBytes;
  const bool is_as_multiplied = input == kernels::Element::kFloat || (layout.product == kernels::Product::kBytes &&
                                                                      input == byte_inputs_of(request.kernels));
  return is_as_multiplied && has_whole_steps && window.outer.empty() && !needs_padding(window.y) &&
         !needs_padding(window.x);
}

auto dot_for(const kernels::KernelSet& kernels, kernels::Product product) {
  if (product == kernels::Product::kFloats) return kernels.dot_floats;
  return product == kernels::Product::kShorts ? kernels.dot_shorts : kernels.dot_bytes;
}

/// Cuts each group into `count` blocks of whole panels, as evenly as it can.
std::vector<ColumnBlock> split_columns(const kernels::PanelLayout& layout, int64_t count) {
  const int64_t panels = layout.panels_per_group();
  std::vector<ColumnBlock> blocks;
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t block = 0; block < count; ++block) {
      const int64_t first = panels * block / count;
      const int64_t end = panels * (block + 1) / count;
      blocks.push_back({group, first, std::min(end * kPanelWidth, layout.columns) - first * kPanelWidth});
    }
  }
  return blocks;
}

}  // namespace

DotPlan::DotPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                 const kernels::PanelLayout& layout, bool shares_work)
    : dot_(dot_for(request.kernels, layout.product)),
      window_(window),
      layout_(layout),
      reads_in_place_(can_read_in_place(request, window, layout)),
      stager_(request.kernels, window, format_of(request.dtype(ops::kData), fused.input_zero_point), layout.product,
              reads_in_place_ ? window.x.input : reach(window.x, window.x.output), byte_inputs_of(request.kernels)),
      finisher_(request, fused, layout.groups * layout.columns, window.taps() * layout.channels),
      staged_(request.threads) {
  const auto pixels = static_cast<double>(window.images * window.y.output * window.x.output);
  const double macs = pixels * static_cast<double>(layout.total_bytes()) / static_cast<double>(layout.item_size());
  const int threads = !shares_work || macs < kLeastMacsWorthSharing ? 1 : request.threads;
  cut_into_bands(threads);
  cut_into_blocks(threads, request.kernels.tile_panels);
  // Small results are still in the second-level cache from the layers before, and the processor keeps up with codes
  // alone.
  const auto row_bytes = static_cast<double>(layout.groups * layout.columns * size_of(fused.output_dtype));
  const bool moves_much = request.has(ops::kResidual) || !ops::is_8_bit(fused.output_dtype);
  fetches_results_ = moves_much && pixels * row_bytes >= kBandBytes && row_bytes >= kAlignment;

  plane_bytes_ = checked_multiply(reach(window.y, most_band_rows_), stager_.row_bytes());
  for (int64_t tap = 0; tap < window.taps(); tap += layout.taps_per_run) {
    const int64_t plane = checked_multiply(tap / window.plane_taps(), plane_bytes_);
    const int64_t down = tap % window.plane_taps() / window.x.kernel * window.y.dilation;
    const int64_t across = tap % window.x.kernel * window.x.dilation;
    run_offsets_.push_back(
        checked_add(plane, down * stager_.row_bytes() + across * window.channels * layout.item_size()));
  }
}

void DotPlan::cut_into_bands(int threads) {
  const ops::WindowAxis& y = window_.y;
  const int64_t least_rows = ceil_divide(kLeastBandPixels, window_.x.output);
  const int64_t fitting_rows = (kBandBytes / window_.planes() / stager_.row_bytes() - reach(y, 1)) / y.stride + 1;
  int64_t count = ceil_divide(y.output, std::max(fitting_rows, least_rows));
  if (threads > 1) {
    // Threads that share out pixels keep their activations apart, but each reads all the weights.
    const bool has_few_weights = layout_.total_bytes() <= kBlockBytes;
    const int64_t wanted = ceil_divide(has_few_weights ? kTasksPerThread * threads : threads, window_.images);
    count = std::max(count, std::min(wanted, y.output / least_rows));
    const int64_t even_count = round_up(count, threads / std::gcd<int64_t>(threads, window_.images));
    const bool is_worthwhile = has_few_weights ? y.output * window_.x.output >= even_count * 2 * kTileRows : count > 1;
    if (is_worthwhile) count = even_count;
  }
  // Where rows are single pixels, bands end on whole tiles.
  const int64_t unit = window_.x.output == 1 ? kTileRows : 1;
  const int64_t units = ceil_divide(y.output, unit);
  count = std::min(count, units);
  for (int64_t image = 0; image < window_.images; ++image) {
    for (int64_t band = 0; band < count; ++band) {
      const int64_t first = units * band / count * unit;
      const int64_t end = std::min(units * (band + 1) / count * unit, y.output);
      bands_.push_back({image, first, end - first});
      most_band_rows_ = std::max(most_band_rows_, end - first);
    }
  }
}

void DotPlan::cut_into_blocks(int threads, int64_t tile_panels) {
  const int64_t panels = layout_.panels_per_group();
  // Processors with wide tiles have larger caches too.
  const int64_t fitting = std::min(tile_panels, int64_t{2}) * kBlockBytes / layout_.panel_bytes();
  const int64_t whole_tiles = fitting / tile_panels * tile_panels;
  int64_t count = ceil_divide(panels, std::clamp<int64_t>(whole_tiles, ceil_divide(tile_panels, 2), kMostBlockPanels));
  if (std::ssize(bands_) % threads != 0) {
    const int64_t wanted = ceil_divide(kTasksPerThread * threads, std::ssize(bands_) * layout_.groups);
    count = std::max(count, std::min(wanted, layout_.columns / kPanelWidth / ceil_divide(tile_panels, 2)));
  }
  blocks_ = split_columns(layout_, count);
}

int64_t DotPlan::scratch_bytes() const {
  if (reads_in_place_) return kSumsBytes;
  // The last step of a run may read a little more, which meets weights of zero.
  const int64_t staged = checked_multiply(window_.planes(), plane_bytes_);
  return checked_add(staged, kSumsBytes + 2 * kernels::kStepBytes);
}

void DotPlan::stage_plane(const Band& band, int64_t plane, const std::byte* input, std::byte* staged) const {
  const ops::WindowAxis& y = window_.y;
  const int64_t image = window_.source(band.image, plane);
  if (y.stride <= reach(y, 1)) {
    return stager_.stage(input, image, band.first_row * y.stride, reach(y, band.rows), staged);
  }
  for (int64_t row = 0; row < band.rows; ++row) {  // leaves out the rows between windows
    stager_.stage(input, image, (band.first_row + row) * y.stride, reach(y, 1),
                  staged + row * y.stride * stager_.row_bytes());
  }
}

const std::byte* DotPlan::rows_of(int64_t band, const std::byte* input, std::byte* scratch,
                                  PreparedBand& staged) const {
  const Band& rows = bands_[band];
  const ops::WindowAxis& y = window_.y;
  if (reads_in_place_) return input + (rows.image * y.input + rows.first_row * y.stride) * stager_.row_bytes();
  if (staged.band == band) return scratch;
  staged.band = band;
  for (int64_t plane = 0; plane < window_.planes(); ++plane) {
    stage_plane(rows, plane, input, scratch + plane * plane_bytes_);
  }
  return scratch;
}

void DotPlan::compute(const StepData& data, const Band& band, const ColumnBlock& block, const std::byte* rows,
                      const std::byte* panels, int64_t first_pixel, std::byte* sums) const {
  const int64_t width = window_.x.output;
  const int64_t row_step = window_.y.stride * stager_.row_bytes();
  const int64_t pixel_step = window_.x.stride * window_.channels * layout_.item_size();
  const int64_t pixels = band.rows * width;
  const int64_t strip = std::min(kSumsPerStrip / block.columns / kTileRows * kTileRows, kernels::kMostDotRows);
  first_pixel += (band.image * window_.y.output + band.first_row) * width;
  const int64_t first_channel = block.group * layout_.columns + block.first_panel * kPanelWidth;
  rows += block.group * layout_.channels * layout_.item_size();
  panels += (block.group * layout_.panels_per_group() + block.first_panel) * layout_.panel_bytes();

  std::array<const std::byte*, kernels::kMostDotRows> starts;
  kernels::DotJob job{.rows = starts.data(),
                      .run_offsets = run_offsets_.data(),
                      .run_count = layout_.runs,
                      .steps = layout_.steps_per_run(),
                      .lane_steps = layout_.lane_steps,
                      .panels = panels,
                      .panel_stride = layout_.panel_bytes(),
                      .columns = block.columns,
                      .sums = sums};
  // The weights of the next block follow these. After the last block they are those of the next layer.
  const int64_t block_bytes = ceil_divide(block.columns, kPanelWidth) * layout_.panel_bytes();
  job.upcoming = panels + block_bytes;
  job.upcoming_bytes = block_bytes / ceil_divide(pixels, strip);
  // The rows of a matrix keep the starts of the first strip, and move their one run instead.
  const bool moves_run = width == 1 && layout_.runs == 1;
  int64_t moved_run = 0;
  if (moves_run) job.run_offsets = &moved_run;
  int64_t row_offset = 0;
  int64_t column = 0;
  for (int64_t done = 0; done < pixels; done += strip) {
    job.row_count = std::min(strip, pixels - done);
    moved_run = done * row_step;
    for (int64_t pixel = moves_run ? done : 0; pixel < job.row_count; ++pixel) {
      starts[pixel] = rows + row_offset + column * pixel_step;
      if (++column < width) continue;
      column = 0;
      row_offset += row_step;
    }
    if (fetches_results_) finisher_.announce(data, first_pixel + done, first_channel, job);
    dot_(job);
    job.upcoming += job.upcoming_bytes;
    finisher_.run(data, sums, first_pixel + done, job.row_count, first_channel, block.columns);
  }
}

void DotPlan::run_task(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel,
                       int64_t task, int thread) {
  const int64_t blocks = std::ssize(blocks_);
  std::byte* sums = data.scratch(thread);
  const std::byte* rows = rows_of(task / blocks, input, sums + kSumsBytes, staged_[thread]);
  compute(data, bands_[task / blocks], blocks_[task % blocks], rows, panels, first_pixel, sums);
}

void DotPlan::run(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel) {
  std::fill(staged_.begin(), staged_.end(), PreparedBand{});
  data.pool.run(std::ssize(bands_) * std::ssize(blocks_),
                [&](int64_t task, int thread) { run_task(data, input, panels, first_pixel, task, thread); });
}

void DotPlan::run_alone(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel,
                        int thread) {
  staged_[thread] = {};
  for (int64_t task = 0; task < std::ssize(bands_) * std::ssize(blocks_); ++task) {
    run_task(data, input, panels, first_pixel, task, thread);
  }
}

}  // namespace edgewise::runtime
