// Resize, on two neighbouring axes. Whatever follows those is one pixel.

#include <algorithm>
#include <cstring>

#include "ops/nn/resize.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {
namespace {

using ops::ResizeAxis;
using ops::ResizeTap;

bool is_unchanged(const ResizeAxis& taps, int64_t size) {
  if (std::ssize(taps) != size) return false;
  for (int64_t index = 0; index < size; ++index) {
    const auto is_itself = [&](const ResizeTap& tap) { return tap.weight == 0 || tap.index == index; };
    if (taps[index].empty() || !std::all_of(taps[index].begin(), taps[index].end(), is_itself)) return false;
  }
  return true;
}

/// The most taps of any output position, or zero if some position is extrapolated.
int64_t most_taps(const ResizeAxis& axis) {
  size_t most = 0;
  for (const std::vector<ResizeTap>& taps : axis) {
    if (taps.empty()) return 0;
    most = std::max(most, taps.size());
  }
  return static_cast<int64_t>(most);
}

struct ResizePlan {
  const kernels::KernelSet* kernels;
  ResizeAxis down;
  ResizeAxis across;
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t pixel_bytes;
  int64_t taps;

  void run_row(const StepData& data, int64_t row, std::byte* scratch) const {
    const std::byte* image = data.input(0) + row / std::ssize(down) * height * width * pixel_bytes;
    std::byte* output = data.outputs[0] + row * std::ssize(across) * pixel_bytes;
    auto* offsets = reinterpret_cast<int64_t*>(scratch);
    auto* weights = reinterpret_cast<float*>(offsets + taps);
    const std::vector<ResizeTap>& vertical = down[row % std::ssize(down)];
    for (const std::vector<ResizeTap>& horizontal : across) {
      int64_t count = 0;
      for (const ResizeTap& y : vertical) {
        for (const ResizeTap& x : horizontal) {
          offsets[count] = (y.index * width + x.index) * pixel_bytes;
          weights[count++] = static_cast<float>(y.weight * x.weight);
        }
      }
      if (count == 1 && weights[0] == 1) {
        std::memcpy(output, image + offsets[0], pixel_bytes);
      } else {
        kernels->weighted_sum_of_rows(
            {image, offsets, count, pixel_bytes / static_cast<int64_t>(sizeof(float)), output}, weights);
      }
      output += pixel_bytes;
    }
  }

  /// For pixels of a few floats, which fill no vector: blends whole rows first, and then the pixels of that one row.
  void run_narrow_row(const StepData& data, int64_t row, std::byte* scratch) const {
    const int64_t channels = pixel_bytes / static_cast<int64_t>(sizeof(float));
    const std::byte* image = data.input(0) + row / std::ssize(down) * height * width * pixel_bytes;
    auto* offsets = reinterpret_cast<int64_t*>(scratch);
    auto* weights = reinterpret_cast<float*>(offsets + taps);
    float* blended = weights + taps;
    int64_t count = 0;
    for (const ResizeTap& y : down[row % std::ssize(down)]) {
      offsets[count] = y.index * width * pixel_bytes;
      weights[count++] = static_cast<float>(y.weight);
    }
    kernels->weighted_sum_of_rows({image, offsets, count, width * channels, reinterpret_cast<std::byte*>(blended)},
                                  weights);

    float* output = data.float_output() + row * std::ssize(across) * channels;
    for (const std::vector<ResizeTap>& horizontal : across) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        float total = 0;
        for (const ResizeTap& x : horizontal) {
          total += blended[x.index * channels + channel] * static_cast<float>(x.weight);
        }
        *output++ = total;
      }
    }
  }
};

}  // namespace

std::optional<Launch> plan_resampling(const LaunchRequest& request) {
  const auto* resize = request.as<ops::Resize>();
  if (resize == nullptr || !request.is_constant_from(1)) return std::nullopt;
  if (resize->mode != ops::Resize::Mode::kNearest && request.dtype(0) != DType::kFloat32) return std::nullopt;
  Extents extents = request.extents(0);
  std::vector<ResizeAxis> axes = resize->taps(extents, request.constant(1), request.constant(2), request.constant(3));

  // With a unit axis in front, the last axis that changes always has a neighbour.
  extents.insert(extents.begin(), 1);
  axes.insert(axes.begin(), ResizeAxis{{ResizeTap{}}});
  size_t last = extents.size() - 1;
  while (last > 0 && is_unchanged(axes[last], extents[last])) {
    --last;
  }
  if (last == 0) return Launch::view();
  for (size_t axis = 0; axis + 1 < last; ++axis) {
    if (!is_unchanged(axes[axis], extents[axis])) return std::nullopt;
  }
  const std::span<const int64_t> all = extents;
  const ResizePlan plan{.kernels = &request.kernels,
                        .down = axes[last - 1],
                        .across = axes[last],
                        .images = count_elements(all.first(last - 1)),
                        .height = extents[last - 1],
                        .width = extents[last],
                        .pixel_bytes = static_cast<int64_t>(count_bytes(request.dtype(0), all.subspan(last + 1))),
                        .taps = most_taps(axes[last - 1]) * most_taps(axes[last])};
  if (plan.taps == 0) return std::nullopt;

  const bool is_narrow = resize->mode != ops::Resize::Mode::kNearest && plan.pixel_bytes < kernels::kVectorBytes;
  const auto run_row = is_narrow ? &ResizePlan::run_narrow_row : &ResizePlan::run_row;
  const auto run = [plan, run_row](const StepData& data) {
    data.for_ranges(plan.images * std::ssize(plan.down), std::ssize(plan.across) * plan.pixel_bytes,
                    [&](int64_t begin, int64_t end, int thread) {
                      for (int64_t row = begin; row < end; ++row) {
                        (plan.*run_row)(data, row, data.scratch(thread));
                      }
                    });
  };
  const int64_t tap_bytes = plan.taps * static_cast<int64_t>(sizeof(int64_t) + sizeof(float));
  return Launch{"resize", run, tap_bytes + (is_narrow ? plan.width * plan.pixel_bytes : 0)};
}

}  // namespace edgewise::runtime
