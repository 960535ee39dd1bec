#include "runtime/steps/gathering.hpp"

#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "ops/indexing/gather_scatter.hpp"
#include "ops/movement/gather.hpp"
#include "runtime/steps/loop_nest.hpp"

namespace edgewise::runtime {
namespace {

/// Input 1, whose numbers point into an axis of `axis_size`.
struct Indices {
  bool is_wide;
  int64_t count;
  int64_t axis_size;

  Indices(const LaunchRequest& request, size_t axis)
      : is_wide(request.dtype(1) == DType::kInt64),
        count(count_elements(request.extents(1))),
        axis_size(request.extents(0)[axis]) {}

  int64_t given(const std::byte* stored, int64_t at) const {
    return is_wide ? reinterpret_cast<const int64_t*>(stored)[at] : reinterpret_cast<const int32_t*>(stored)[at];
  }

  /// Ahead of the threads, which must not throw.
  void check(const std::byte* stored) const {
    for (int64_t at = 0; at < count; ++at) {
      const int64_t index = given(stored, at);
      if (index < -axis_size || index >= axis_size) {
        fail("index {} is out of range for an axis of size {}", index, axis_size);
      }
    }
  }

  int64_t position(const std::byte* stored, int64_t at) const {
    const int64_t index = given(stored, at);
    return index < 0 ? index + axis_size : index;
  }
};

/// A size that is known when compiling makes the copy one instruction.
inline void copy_entry(const std::byte* from, int64_t size, std::byte* to) {
  if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, size);
  }
}

Launch plan_entries(const LaunchRequest& request, size_t axis) {
  const Extents extents = request.extents(0);
  const Indices indices(request, axis);
  const int64_t blocks = count_elements(std::span(extents).first(axis));
  const auto size = static_cast<int64_t>(count_bytes(request.dtype(0), std::span(extents).subspan(axis + 1)));
  const auto run = [=](const StepData& data) {
    const std::byte* stored = data.input(1);
    indices.check(stored);
    data.for_ranges(blocks * indices.count, 1 + size / 8, [&](int64_t begin, int64_t end, int /*thread*/) {
      const std::byte* block = data.input(0) + begin / indices.count * indices.axis_size * size;
      std::byte* output = data.outputs[0];
      for (int64_t entry = begin, at = begin % indices.count; entry < end; ++entry, ++at) {
        if (at == indices.count) {
          at = 0;
          block += indices.axis_size * size;
        }
        copy_entry(block + indices.position(stored, at) * size, size, output + entry * size);
      }
    });
  };
  return {"gather", run};
}

Launch plan_elements(const LaunchRequest& request, size_t axis) {
  const Indices indices(request, axis);
  Extents strides = strides_of(request.extents(0));
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  LoopNest nest(request.extents(1), strides, strides_of(request.extents(1)));
  const LoopNest::Loop row = nest.take_innermost();
  const auto size = static_cast<int64_t>(size_of(request.dtype(0)));
  const auto run = [=](const StepData& data) {
    const std::byte* stored = data.input(1);
    indices.check(stored);
    data.for_ranges(nest.rounds(), row.count, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t round = begin; round < end; ++round) {
        const LoopNest::Offsets start = nest.offsets(round);
        const std::byte* source = data.input(0) + start[0] * size;
        std::byte* output = data.outputs[0] + start[1] * size;
        for (int64_t i = 0; i < row.count; ++i) {
          const int64_t offset = i * row.strides[0] + indices.position(stored, start[1] + i) * axis_stride;
          copy_entry(source + offset * size, size, output + i * size);
        }
      }
    });
  };
  return {"gather", run};
}

}  // namespace

std::optional<Launch> plan_gathering(const LaunchRequest& request) {
  const size_t rank = request.extents(0).size();
  if (const auto* gather = request.as<ops::Gather>()) return plan_entries(request, normalize_axis(gather->axis, rank));
  if (const auto* gather = request.as<ops::GatherElements>()) {
    return plan_elements(request, normalize_axis(gather->axis, rank));
  }
  return std::nullopt;
}

}  // namespace edgewise::runtime
