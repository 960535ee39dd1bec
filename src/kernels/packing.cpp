#include "kernels/packing.hpp"

#include <algorithm>
#include <type_traits>

namespace edgewise::kernels {
namespace {

template <class Stored, class Packed>
Packed weight_at(const WeightView& weights, int64_t column, int64_t offset) {
  const Stored weight = reinterpret_cast<const Stored*>(weights.data)[column * weights.column_stride + offset];
  if constexpr (std::is_same_v<Stored, float>) {
    return weight;
  } else {
    return static_cast<Packed>(weight - weights.zero_points[column]);
  }
}

template <class Stored, class Packed>
void pack_panel(const WeightView weights, const PanelLayout layout, int64_t first_column, int64_t columns,
                Packed* panel) {
  constexpr int64_t kItemsPerStep = kStepBytes / sizeof(Packed);
  for (int64_t run = 0; run < layout.runs; ++run) {
    int64_t item = run * layout.steps_per_run() * kItemsPerStep;
    for (int64_t tap = run * layout.taps_per_run; tap < (run + 1) * layout.taps_per_run; ++tap) {
      for (int64_t channel = 0; channel < layout.channels; ++channel, ++item) {
        const int64_t offset = channel * weights.channel_stride + tap * weights.tap_stride;
        Packed* step = panel + item / kItemsPerStep * kItemsPerStep * kPanelWidth + item % kItemsPerStep;
        for (int64_t column = 0; column < columns; ++column) {
          step[column * kItemsPerStep] = weight_at<Stored, Packed>(weights, first_column + column, offset);
        }
      }
    }
  }
}

}  // namespace

void pack_panels(const WeightView& weights, const PanelLayout& layout, std::byte* packed) {
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += kPanelWidth, packed += layout.panel_bytes()) {
      const int64_t first = group * layout.columns + column;
      const int64_t count = std::min(kPanelWidth, layout.columns - column);
      if (weights.element == Element::kFloat) {
        pack_panel<float>(weights, layout, first, count, reinterpret_cast<float*>(packed));
      } else if (weights.element == Element::kInt8) {
        pack_panel<int8_t>(weights, layout, first, count, reinterpret_cast<int16_t*>(packed));
      } else {
        pack_panel<uint8_t>(weights, layout, first, count, reinterpret_cast<int16_t*>(packed));
      }
    }
  }
}

void pack_depthwise(const WeightView& weights, int64_t channels, int64_t taps, float* packed) {
  const auto read = weights.element == Element::kFloat  ? weight_at<float, float>
                    : weights.element == Element::kInt8 ? weight_at<int8_t, float>
                                                        : weight_at<uint8_t, float>;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      packed[(channel / kLanes * taps + tap) * kLanes + channel % kLanes] =
          read(weights, channel, tap * weights.tap_stride);
    }
  }
}

}  // namespace edgewise::kernels
