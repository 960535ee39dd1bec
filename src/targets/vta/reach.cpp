#include "targets/vta/reach.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::vta {
namespace {

/// Its taps count their inputs from the edge of the image.
Reach tight_reach(const ops::WindowAxis& axis, Interval outputs, Interval taps) {
  Reach reach{.first = axis.input, .stride = axis.stride};
  int64_t end = 0;
  for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
    const int64_t offset = tap * axis.dilation - axis.pad_begin;
    const Interval inside = {std::max(outputs.begin, ceil_divide(-offset, axis.stride)),
                             std::min(outputs.end, ceil_divide(axis.input - offset, axis.stride))};
    if (inside.size() < 1) continue;
    const int64_t first = inside.begin * axis.stride + offset;
    reach.taps.push_back({tap - taps.begin, {inside.begin - outputs.begin, inside.end - outputs.begin}, first});
    reach.first = std::min(reach.first, first);
    end = std::max(end, first + (inside.size() - 1) * axis.stride + 1);
  }
  reach.count = std::max<int64_t>(end - reach.first, 0);
  return reach;
}

Reach counted_from_first(Reach reach) {
  for (Reach::Tap& tap : reach.taps) {
    tap.first_input -= reach.first;
  }
  return reach;
}

int64_t span_of(const ops::WindowAxis& axis, int64_t outputs, int64_t taps) {
  return std::min(axis.input, (outputs - 1) * axis.stride + (taps - 1) * axis.dilation + 1);
}

}  // namespace

Reach reach_down(const ops::WindowAxis& axis, Interval outputs, Interval taps) {
  Reach reach = counted_from_first(tight_reach(axis, outputs, taps));
  if (reach.taps.size() != 1) return reach;
  reach.count = reach.taps.front().outputs.size();
  std::swap(reach.step, reach.stride);
  return reach;
}

Reach reach_across(const ops::WindowAxis& axis, Interval outputs) {
  Reach reach = tight_reach(axis, outputs, {0, axis.kernel});
  if (outputs.size() < axis.output) return counted_from_first(std::move(reach));
  reach.first = 0;
  reach.count = axis.input;
  return reach;
}

int64_t most_rows(const ops::WindowAxis& axis, int64_t outputs, int64_t taps) {
  return taps == 1 ? std::min(outputs, axis.input) : span_of(axis, outputs, taps);
}

int64_t most_columns(const ops::WindowAxis& axis, int64_t outputs) {
  return outputs < axis.output ? span_of(axis, outputs, axis.kernel) : axis.input;
}

bool has_blind_outputs(const ops::WindowAxis& axis) {
  for (int64_t output = 0; output < axis.output; ++output) {
    if (tight_reach(axis, {output, output + 1}, {0, axis.kernel}).taps.empty()) return true;
  }
  return false;
}

}  // namespace edgewise::vta
