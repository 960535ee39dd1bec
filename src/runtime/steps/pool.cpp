#include "ops/nn/pool.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/layers/layer.hpp"
#include "runtime/steps/launch.hpp"
#include "runtime/steps/staging.hpp"

namespace edgewise::runtime {
namespace {

/// The taps of one window, along one axis, that lie on the input.
struct Reach {
  int64_t first = 0;  // the position of the first
  int64_t count = 0;
  int64_t count_with_padding = 0;
};

std::vector<Reach> reaches_along(const ops::WindowAxis& axis) {
  std::vector<Reach> reaches(axis.output);
  for (int64_t output = 0; output < axis.output; ++output) {
    const int64_t start = output * axis.stride - axis.pad_begin;
    const auto taps_before = [&](int64_t position) {
      return std::clamp<int64_t>(ceil_divide(position - start, axis.dilation), 0, axis.kernel);
    };
    reaches[output] = {.first = start + taps_before(0) * axis.dilation,
                       .count = taps_before(axis.input) - taps_before(0),
                       .count_with_padding = taps_before(axis.input + axis.pad_end)};
  }
  return reaches;
}

/// Neighbouring windows that differ only in their place.
struct Stretch {
  Reach reach;  // of the first
  int64_t windows;
};

std::vector<Stretch> stretches_along(const ops::WindowAxis& axis) {
  std::vector<Stretch> stretches;
  for (const Reach& reach : reaches_along(axis)) {
    const Stretch* last = stretches.empty() ? nullptr : &stretches.back();
    const bool goes_on = last != nullptr && reach.first == last->reach.first + last->windows * axis.stride &&
                         reach.count == last->reach.count && reach.count_with_padding == last->reach.count_with_padding;
    if (!goes_on) stretches.push_back({reach, 0});
    ++stretches.back().windows;
  }
  return stretches;
}

class PoolPlan {
 public:
  PoolPlan(const LaunchRequest& request, const ops::Pool& pool)
      : kernels_(&request.kernels),
        averages_(pool.kind == ops::PoolKind::kAverage),
        counts_padding_(pool.count_include_pad),
        element_(format_of(request.dtype(0)).element),
        window_(ImageWindow::over(request.extents(0), pool.counted_window(), pool.window.kernel_shape)),
        down_(reaches_along(window_.y)),
        stretches_(stretches_along(window_.x)) {}

  /// A window wholly in the padding has no maximum.
  bool every_window_has_input() const {
    const auto is_empty = [](const Reach& reach) { return reach.count == 0; };
    return std::ranges::none_of(down_, is_empty) && std::ranges::none_of(stretches_, is_empty, &Stretch::reach);
  }

  Launch launch() const {
    const auto run = [plan = *this](const StepData& data) {
      const ImageWindow& window = plan.window_;
      data.for_ranges(window.images * window.y.output, window.x.output * window.channels,
                      [&](int64_t begin, int64_t end, int thread) {
                        for (int64_t row = begin; row < end; ++row) {
                          plan.run_row(data, row, data.scratch(thread));
                        }
                      });
    };
    return {averages_ ? "average pool" : "max pool", run,
            most_taps() * static_cast<int64_t>(sizeof(int64_t) + sizeof(float))};
  }

 private:
  int64_t most_taps() const {
    return std::min(window_.y.kernel, window_.y.input) * std::min(window_.x.kernel, window_.x.input);
  }

  void run_row(const StepData& data, int64_t row, std::byte* scratch) const {
    const int64_t pixel_bytes = window_.channels * kernels::size_of(element_);
    const int64_t row_bytes = window_.x.input * pixel_bytes;
    const Reach& down = down_[row % window_.y.output];
    const std::byte* top = data.input(0) + (row / window_.y.output * window_.y.input + down.first) * row_bytes;
    auto* offsets = reinterpret_cast<int64_t*>(scratch);
    auto* weights = reinterpret_cast<float*>(offsets + most_taps());

    std::byte* output = data.outputs[0] + row * window_.x.output * pixel_bytes;
    for (const Stretch& stretch : stretches_) {
      const Reach& across = stretch.reach;
      const int64_t taps = down.count * across.count;
      for (int64_t y = 0; y < down.count; ++y) {
        for (int64_t x = 0; x < across.count; ++x) {
          offsets[y * across.count + x] = y * window_.y.dilation * row_bytes + x * window_.x.dilation * pixel_bytes;
        }
      }
      const kernels::CombineJob job{
          top + across.first * pixel_bytes, offsets, taps, window_.channels, output, stretch.windows,
          window_.x.stride * pixel_bytes};
      if (averages_) {
        const int64_t divisor = counts_padding_ ? down.count_with_padding * across.count_with_padding : taps;
        std::fill_n(weights, taps, 1 / static_cast<float>(divisor));
        kernels_->weighted_sum_of_rows(job, weights);
      } else {
        kernels_->maximum_of_rows(job, element_);
      }
      output += stretch.windows * pixel_bytes;
    }
  }

  const kernels::KernelSet* kernels_;
  bool averages_;
  bool counts_padding_;
  kernels::Element element_;
  ImageWindow window_;
  std::vector<Reach> down_;
  std::vector<Stretch> stretches_;
};

}  // namespace

std::optional<Launch> plan_pool(const LaunchRequest& request) {
  const auto* pool = request.as<ops::Pool>();
  if (pool == nullptr || !pool->channels_last || request.extents(0).size() > 4) return std::nullopt;
  const bool has_kernel =
      request.dtype(0) == DType::kFloat32 || (pool->kind == ops::PoolKind::kMax && ops::is_8_bit(request.dtype(0)));
  if (!has_kernel) return std::nullopt;
  const PoolPlan plan(request, *pool);
  if (!plan.every_window_has_input()) return std::nullopt;
  return plan.launch();
}

}  // namespace edgewise::runtime
