// Resize, on two neighbouring axes. Whatever follows those is one pixel.

#include <algorithm>
#include <cstring>
#include <utility>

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

/// The taps of an axis, `count` for each result. One that has fewer shares out its last, since a weight of zero would
/// turn an infinity into NaN.
struct TapTable {
  TapTable(const ResizeAxis& axis, int64_t step_bytes) : results(std::ssize(axis)), count(most_taps(axis)) {
    for (const std::vector<ResizeTap>& taps : axis) {
      const int64_t last = std::ssize(taps) - 1;
      for (int64_t i = 0; i < count; ++i) {
        const ResizeTap& tap = taps[std::min(i, last)];
        offsets.push_back(tap.index * step_bytes);
        weights.push_back(static_cast<float>(tap.weight / static_cast<double>(i < last ? 1 : count - last)));
      }
    }
  }

  int64_t results;
  int64_t count;
  std::vector<int64_t> offsets;
  std::vector<float> weights;
};

struct ResizePlan {
  TapTable down;
  TapTable across;
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t pixel_bytes;

  const std::byte* image_of(const StepData& data, int64_t row) const {
    return data.input(0) + row / down.results * height * width * pixel_bytes;
  }

  void pick_rows(const StepData& data, int64_t begin, int64_t end, std::byte* /*scratch*/) const {
    const int64_t row_bytes = across.results * pixel_bytes;
    const std::byte* previous = nullptr;
    for (int64_t row = begin; row < end; ++row) {
      const std::byte* input = image_of(data, row) + down.offsets[row % down.results];
      std::byte* output = data.outputs[0] + row * row_bytes;
      if (std::exchange(previous, input) == input) {
        std::memcpy(output, output - row_bytes, row_bytes);
      } else {
        // The largest of one row of bytes is that row.
        data.kernels.maximum_of_rows({input, across.offsets.data(), 1, pixel_bytes, output, across.results, 0, 1},
                                     kernels::Element::kUint8);
      }
    }
  }

  /// Blends whole rows first, and then the pixels of that one row.
  void blend_rows(const StepData& data, int64_t begin, int64_t end, std::byte* blended) const {
    const int64_t channels = pixel_bytes / static_cast<int64_t>(sizeof(float));
    for (int64_t row = begin; row < end; ++row) {
      const int64_t y = row % down.results;
      data.kernels.weighted_sum_of_rows(
          {image_of(data, row), &down.offsets[y * down.count], down.count, width * channels, blended},
          &down.weights[y * down.count]);
      std::byte* output = data.outputs[0] + row * across.results * pixel_bytes;
      data.kernels.weighted_sum_of_rows(
          {blended, across.offsets.data(), across.count, channels, output, across.results, 0, across.count},
          across.weights.data());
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
  const auto pixel_bytes = static_cast<int64_t>(count_bytes(request.dtype(0), all.subspan(last + 1)));
  const ResizePlan plan{.down = {axes[last - 1], extents[last] * pixel_bytes},
                        .across = {axes[last], pixel_bytes},
                        .images = count_elements(all.first(last - 1)),
                        .height = extents[last - 1],
                        .width = extents[last],
                        .pixel_bytes = pixel_bytes};
  if (plan.down.count == 0 || plan.across.count == 0) return std::nullopt;

  const bool picks = resize->mode == ops::Resize::Mode::kNearest;
  const auto run = [plan, run_rows = picks ? &ResizePlan::pick_rows : &ResizePlan::blend_rows](const StepData& data) {
    data.for_ranges(
        plan.images * plan.down.results, plan.across.results * plan.pixel_bytes / 4,
        [&](int64_t begin, int64_t end, int thread) { (plan.*run_rows)(data, begin, end, data.scratch(thread)); });
  };
  return Launch{"resize", run, picks ? 0 : plan.width * pixel_bytes};
}

}  // namespace edgewise::runtime
