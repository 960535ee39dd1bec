// Any ConvTranspose, channels first. A matrix product gives what each input pixel contributes through each tap, and
// those contributions are added where they belong. No product meets a zero that a stride or a dilation put there.

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "runtime/steps/weights.hpp"

namespace edgewise::runtime {
namespace {

constexpr size_t kInput = 0;
constexpr size_t kFilters = 1;
constexpr size_t kOffsets = 2;

// One product has this many taps as rows, and a strip of this many pixels as columns. The strips fix the order of the
// additions, so they do not depend on the threads.
constexpr int64_t kProductRows = 8 * kernels::kTileRows;
constexpr int64_t kStripPixels = 8 * kernels::kPanelWidth;
constexpr int64_t kSumsBytes = (kProductRows * kStripPixels + kernels::kPanelWidth) * kernels::kStepBytes;

constexpr int64_t kTasksPerThread = 2;

/// A task is some output channels of one group of one image.
class TransposedConvPlan {
 public:
  TransposedConvPlan(const LaunchRequest& request, const ops::ConvTranspose& conv)
      : kernels_(&request.kernels),
        groups_(conv.group),
        depth_(request.extents(kInput)[1] / groups_),
        filters_(request.extents(kFilters)[1]),
        taps_(count_elements(ops::spatial(request.extents(kFilters)))),
        input_pixels_(count_elements(ops::spatial(request.extents(kInput)))),
        output_pixels_(count_elements(ops::spatial(request.output_extents()))),
        parts_(request.extents(kInput)[0] * groups_),
        blocks_(request.threads > 1 ? std::min(ceil_divide(kTasksPerThread * request.threads, parts_), filters_) : 1),
        weights_(rows_of_taps(request)) {
    std::vector<ops::WindowAxis> axes =
        conv.resolve(ops::spatial(request.extents(kInput)), ops::spatial(request.extents(kFilters)));
    across_ = axes.back();
    axes.pop_back();
    lines_ = input_pixels_ / across_.output;
    target_lines_ = ops::tap_offsets(axes, 0, lines_);
    for (int64_t tap = 0; tap < across_.kernel; ++tap) {
      const int64_t shift = tap * across_.dilation - across_.pad_begin;
      reaches_.push_back({shift, std::max<int64_t>(ceil_divide(-shift, across_.stride), 0),
                          std::min(ceil_divide(across_.input - shift, across_.stride), across_.output)});
    }
  }

  int64_t scratch_bytes() const { return checked_add(kSumsBytes, strip_layout(kStripPixels).total_bytes()); }

  void run(const StepData& data) {
    const auto* rows = reinterpret_cast<const float*>(weights_.get(data.input(kFilters)));
    const int64_t cost = input_pixels_ * taps_ * (filters_ / blocks_);
    data.for_ranges(parts_ * blocks_, cost, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t block = task % blocks_;
        run_filters(data, rows, task / blocks_, filters_ * block / blocks_, filters_ * (block + 1) / blocks_,
                    data.scratch(thread));
      }
    });
  }

 private:
  /// Through one tap of the last axis, input column x lands on `x * stride + shift`, if it is from `begin` to `end`.
  struct Reach {
    int64_t shift;
    int64_t begin;
    int64_t end;
  };

  /// From [group][input channel][filter and tap] to [group][filter and tap][input channel].
  PackedWeights rows_of_taps(const LaunchRequest& request) const {
    const auto packer = [groups = groups_, depth = depth_, rows = filters_ * taps_](const kernels::WeightView& weights,
                                                                                    std::byte* packed) {
      const auto* from = reinterpret_cast<const float*>(weights.data);
      auto* to = reinterpret_cast<float*>(packed);
      for (int64_t channel = 0; channel < groups * depth; ++channel) {
        float* column = to + channel / depth * rows * depth + channel % depth;
        for (int64_t row = 0; row < rows; ++row) {
          column[row * depth] = *from++;
        }
      }
    };
    return {request, {}, 0, count_elements(request.extents(kFilters)) * kernels::kStepBytes, packer};
  }

  kernels::PanelLayout strip_layout(int64_t pixels) const { return {.columns = pixels, .channels = depth_}; }

  /// `part` counts images and groups.
  void run_filters(const StepData& data, const float* rows, int64_t part, int64_t first_filter, int64_t end_filter,
                   std::byte* scratch) const {
    const int64_t group = part % groups_;
    const float* input = data.floats(kInput) + part * depth_ * input_pixels_;
    float* output = data.float_output() + part * filters_ * output_pixels_;
    rows += group * filters_ * taps_ * depth_;
    for (int64_t filter = first_filter; filter < end_filter; ++filter) {
      const float bias = data.input(kOffsets) != nullptr ? data.floats(kOffsets)[group * filters_ + filter] : 0;
      std::fill_n(output + filter * output_pixels_, output_pixels_, bias);
    }

    std::byte* panels = scratch + kSumsBytes;
    const auto* sums = reinterpret_cast<const float*>(scratch);
    for (int64_t pixel = 0; pixel < input_pixels_; pixel += kStripPixels) {
      const kernels::PanelLayout strip = strip_layout(std::min(kStripPixels, input_pixels_ - pixel));
      if (strip.columns % kernels::kPanelWidth != 0) std::fill_n(panels, strip.total_bytes(), std::byte{0});
      const kernels::WeightView pixels{.data = reinterpret_cast<const std::byte*>(input + pixel),
                                       .column_stride = 1,
                                       .channel_stride = input_pixels_};
      pack_panels(pixels, strip, panels);
      for (int64_t first = first_filter * taps_; first < end_filter * taps_; first += kProductRows) {
        const int64_t count = std::min(kProductRows, end_filter * taps_ - first);
        multiply(rows + first * depth_, count, strip, panels, scratch);
        for (int64_t row = first; row < first + count; ++row) {
          scatter(sums + (row - first) * strip.columns, pixel, strip.columns, row % taps_,
                  output + row / taps_ * output_pixels_);
        }
      }
    }
  }

  void multiply(const float* rows, int64_t count, const kernels::PanelLayout& strip, const std::byte* panels,
                std::byte* sums) const {
    std::array<const std::byte*, kProductRows> starts;
    for (int64_t row = 0; row < count; ++row) {
      starts[row] = reinterpret_cast<const std::byte*>(rows + row * depth_);
    }
    const int64_t whole_row = 0;
    kernels_->dot_floats({.rows = starts.data(),
                          .row_count = count,
                          .run_offsets = &whole_row,
                          .run_count = 1,
                          .steps = strip.steps_per_run(),
                          .panels = panels,
                          .panel_stride = strip.panel_bytes(),
                          .columns = strip.columns,
                          .sums = sums});
  }

  /// Adds what `count` input pixels from `first` on contribute through one tap to one output channel.
  void scatter(const float* sums, int64_t first, int64_t count, int64_t tap, float* channel) const {
    const int64_t width = across_.output;
    const int64_t stride = across_.stride;
    const Reach reach = reaches_[tap % across_.kernel];
    const int64_t* targets = &target_lines_[tap / across_.kernel * lines_];
    for (int64_t line = first / width; line * width < first + count; ++line) {
      if (targets[line] < 0) continue;
      const int64_t from = line * width - first;
      const int64_t to = targets[line] * across_.input + reach.shift;
      const int64_t end = std::min(reach.end, count - from);
      for (int64_t x = std::max(reach.begin, -from); x < end; ++x) {
        channel[to + x * stride] += sums[from + x];
      }
    }
  }

  const kernels::KernelSet* kernels_;
  int64_t groups_;
  int64_t depth_;    // input channels of one group
  int64_t filters_;  // its output channels
  int64_t taps_;
  int64_t input_pixels_;
  int64_t output_pixels_;
  int64_t parts_;
  int64_t blocks_;
  PackedWeights weights_;
  ops::WindowAxis across_;             // the last axis, whose `output` is our input
  int64_t lines_ = 0;                  // of the input, along that axis
  std::vector<int64_t> target_lines_;  // [tap of the other axes][input line]: the output line, or -1
  std::vector<Reach> reaches_;
};

}  // namespace

std::optional<Launch> plan_transposed_conv(const LaunchRequest& request) {
  const auto* conv = request.as<ops::ConvTranspose>();
  if (conv == nullptr || request.dtype(kInput) != DType::kFloat32) return std::nullopt;
  TransposedConvPlan plan(request, *conv);
  const int64_t scratch_bytes = plan.scratch_bytes();
  auto run = [plan = std::move(plan)](const StepData& data) mutable { plan.run(data); };
  return Launch{"transposed conv", std::move(run), scratch_bytes};
}

}  // namespace edgewise::runtime
