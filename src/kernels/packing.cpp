#include "kernels/packing.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "base/arithmetic.hpp"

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
  if (layout.is_integer) panel += kPanelWidth * kItemsPerStep;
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

/// Fills the first step of an integer panel; see paired_steps.
void add_column_terms(const PanelLayout& layout, std::byte* panel) {
  constexpr int64_t kItems = kPanelStepBytes / sizeof(int16_t);
  const int64_t paired = layout.paired_steps_per_run();
  std::array<uint32_t, kItems> products = {};
  for (int64_t run = 0; run < layout.runs; ++run) {
    const int16_t* step = reinterpret_cast<const int16_t*>(panel) + (1 + run * layout.steps_per_run()) * kItems;
    for (const int16_t* end = step + paired * kItems; step != end; step += kItems) {
      for (int64_t item = 0; item < kItems; ++item) {
        products[item] += step[item] * step[paired * kItems + item];
      }
    }
  }
  for (int64_t column = 0; column < kPanelWidth; ++column) {
    const uint32_t term = products[2 * column] + products[2 * column + 1];
    std::memcpy(panel + column * kStepBytes, &term, sizeof term);
  }
}

int16_t integer_weight_at(const WeightView& weights, int64_t column, int64_t offset) {
  return weights.element == Element::kInt8 ? weight_at<int8_t, int16_t>(weights, column, offset)
                                           : weight_at<uint8_t, int16_t>(weights, column, offset);
}

/// Twice Winograd's G, on one axis.
std::array<int, 4> transform_taps(int first, int middle, int last) {
  return {2 * first, first + middle + last, first - middle + last, 2 * last};
}

void pack_winograd_filter(const WeightView& weights, int64_t column, int64_t channel, int16_t* first_point,
                          int64_t point_stride) {
  const auto tap = [&](int64_t index) {
    return integer_weight_at(weights, column, channel * weights.channel_stride + index * weights.tap_stride);
  };
  const std::array<std::array<int, 4>, 3> rows = {transform_taps(tap(0), tap(1), tap(2)),
                                                  transform_taps(tap(3), tap(4), tap(5)),
                                                  transform_taps(tap(6), tap(7), tap(8))};
  for (int x = 0; x < 4; ++x) {
    const std::array<int, 4> points = transform_taps(rows[0][x], rows[1][x], rows[2][x]);
    for (int y = 0; y < 4; ++y) {
      first_point[(4 * y + x) * point_stride] = static_cast<int16_t>(points[y]);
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
      if (layout.is_integer) add_column_terms(layout, packed);
    }
  }
}

int64_t depthwise_bytes(bool is_integer, int64_t channels, int64_t taps) {
  if (!is_integer) return ceil_divide(channels, kLanes) * taps * kVectorBytes;
  return ceil_divide(channels, 2 * kLanes) * round_up(taps, 2) * kVectorBytes;
}

void pack_depthwise(const WeightView& weights, int64_t channels, int64_t taps, std::byte* packed) {
  constexpr int64_t kShortLanes = 2 * kLanes;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      if (weights.element == Element::kFloat) {
        reinterpret_cast<float*>(packed)[(channel / kLanes * taps + tap) * kLanes + channel % kLanes] =
            weight_at<float, float>(weights, channel, tap * weights.tap_stride);
        continue;
      }
      const int64_t quarter = channel % kShortLanes / 4;
      const int64_t vector = channel / kShortLanes * round_up(taps, 2) + tap / 2 * 2 + quarter % 2;
      const int64_t pair = quarter / 2 * 4 + channel % 4;
      reinterpret_cast<int16_t*>(packed)[vector * kShortLanes + 2 * pair + tap % 2] =
          integer_weight_at(weights, channel, tap * weights.tap_stride);
    }
  }
}

void pack_winograd(const WeightView& weights, const PanelLayout& layout, std::byte* packed) {
  const int64_t point_stride = layout.panel_bytes() / static_cast<int64_t>(sizeof(int16_t));
  for (int64_t first = 0; first < layout.columns; first += kPanelWidth) {
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      int16_t* step = reinterpret_cast<int16_t*>(packed + (1 + channel / 2) * kPanelStepBytes) + channel % 2;
      for (int64_t column = first; column < std::min(first + kPanelWidth, layout.columns); ++column) {
        pack_winograd_filter(weights, column, channel, step + 2 * (column - first), point_stride);
      }
    }
    for (int64_t point = 0; point < kWinogradPoints; ++point, packed += layout.panel_bytes()) {
      add_column_terms(layout, packed);
    }
  }
}

}  // namespace edgewise::kernels
