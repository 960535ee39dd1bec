#include "kernels/packing.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/arithmetic.hpp"

namespace edgewise::kernels {
namespace {

/// A number for each column of a panel.
template <class Number>
using Across = std::array<Number, kPanelWidth>;

/// The columns of one panel.
struct PanelColumns {
  int64_t first;
  int64_t count;
};

template <class Visit>
void for_each_panel(const PanelLayout& layout, const Visit& visit) {
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += kPanelWidth) {
      visit(PanelColumns{group * layout.columns + column, std::min(kPanelWidth, layout.columns - column)});
    }
  }
}

template <class Stored, class Number>
void read_across(const WeightView& weights, PanelColumns columns, int64_t offset, Number* __restrict numbers) {
  const int64_t stride = weights.column_stride;
  const Stored* __restrict stored = reinterpret_cast<const Stored*>(weights.data) + columns.first * stride + offset;
  const auto read = [&](int64_t count, int64_t step) {
    for (int64_t column = 0; column < count; ++column) {
      if constexpr (std::is_same_v<Stored, float>) {
        numbers[column] = stored[column * step];
      } else {
        numbers[column] = static_cast<Number>(stored[column * step] - weights.zero_points[columns.first + column]);
      }
    }
  };
  // The compiler makes much better code of the usual cases once it knows them.
  if (columns.count != kPanelWidth) return read(columns.count, stride);
  if (stride == 1) return read(kPanelWidth, 1);
  read(kPanelWidth, stride);
}

/// The weights that one input meets, less their zero points. Columns beyond the last hold zero.
Across<int16_t> integers_across(const WeightView& weights, PanelColumns columns, int64_t channel, int64_t tap) {
  Across<int16_t> numbers = {};
  const int64_t offset = channel * weights.channel_stride + tap * weights.tap_stride;
  (weights.element == Element::kInt8 ? read_across<int8_t, int16_t>
                                     : read_across<uint8_t, int16_t>)(weights, columns, offset, numbers.data());
  return numbers;
}

/// The inputs of a run in the kernels' order, filled up with zeros to whole steps of bytes.
void read_run(const WeightView& weights, const PanelLayout& layout, PanelColumns columns, int64_t run,
              std::vector<Across<int16_t>>& items) {
  items.clear();
  for (int64_t tap = run * layout.taps_per_run; tap < (run + 1) * layout.taps_per_run; ++tap) {
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      items.push_back(integers_across(weights, columns, channel, tap));
    }
  }
  items.resize(round_up(std::ssize(items), layout.pairs_steps ? 2 * kStepBytes : kStepBytes));
}

template <class Item, int kItems>
std::byte* write_step(const Across<int16_t>* items, std::byte* packed) {
  std::array<Item, kPanelWidth * kItems> step;
  for (int64_t column = 0; column < kPanelWidth; ++column) {
    for (int item = 0; item < kItems; ++item) {
      step[column * kItems + item] = static_cast<Item>(items[item][column]);
    }
  }
  std::memcpy(packed, step.data(), sizeof step);
  return packed + sizeof step;
}

/// The lanes of a block start so far above the lowest int16 that their negative weights can just take them there.
std::byte* write_lane_starts(std::span<const Across<int16_t>> block, Across<uint32_t>& sum_starts, std::byte* packed) {
  std::array<Across<int16_t>, 2> negative = {};
  for (size_t item = 0; item < block.size(); ++item) {
    for (int64_t column = 0; column < kPanelWidth; ++column) {
      negative[item / 2 % 2][column] =
          static_cast<int16_t>(negative[item / 2 % 2][column] - std::min<int16_t>(block[item][column], 0));
    }
  }
  for (Across<int16_t>& lane : negative) {
    for (int64_t column = 0; column < kPanelWidth; ++column) {
      lane[column] = static_cast<int16_t>(255 * lane[column] + INT16_MIN);
      sum_starts[column] -= static_cast<uint32_t>(lane[column]);
    }
  }
  return write_step<int16_t, 2>(negative.data(), packed);
}

void pack_bytes(const WeightView& weights, const PanelLayout& layout, PanelColumns columns, int32_t input_zero_point,
                std::byte* panel) {
  std::vector<Across<int16_t>> items;
  Across<uint32_t> starts = {};
  std::byte* packed = panel + kPanelStepBytes;
  const size_t block_items = layout.lane_steps * kStepBytes;
  for (int64_t run = 0; run < layout.runs; ++run) {
    read_run(weights, layout, columns, run, items);
    for (size_t item = 0; item < items.size(); item += kStepBytes) {
      if (block_items != 0 && item % block_items == 0) {
        packed = write_lane_starts(std::span(items).subspan(item, std::min(block_items, items.size() - item)), starts,
                                   packed);
      }
      if (!layout.pairs_steps) {
        packed = write_step<int8_t, kStepBytes>(&items[item], packed);
      } else if (item % (2 * kStepBytes) == 0) {
        packed = write_step<int8_t, 2 * kStepBytes>(&items[item], packed);
      }
    }
    for (const Across<int16_t>& item : items) {
      for (int64_t column = 0; column < kPanelWidth; ++column) {
        starts[column] -= static_cast<uint32_t>(input_zero_point * item[column]);
      }
    }
  }
  std::memcpy(panel, starts.data(), kPanelStepBytes);
}

void pack_shorts(const WeightView& weights, const PanelLayout& layout, PanelColumns columns, std::byte* packed) {
  // Computed weights come here in every run, which must not allocate.
  for (int64_t run = 0; run < layout.runs; ++run) {
    std::array<Across<int16_t>, 2> pair = {};
    int64_t item = 0;
    for (int64_t tap = run * layout.taps_per_run; tap < (run + 1) * layout.taps_per_run; ++tap) {
      for (int64_t channel = 0; channel < layout.channels; ++channel) {
        pair[item % 2] = integers_across(weights, columns, channel, tap);
        if (++item % 2 == 0) packed = write_step<int16_t, 2>(pair.data(), packed);
      }
    }
    pair[1] = {};
    if (item % 2 == 1) packed = write_step<int16_t, 2>(pair.data(), packed);
  }
}

void pack_floats(const WeightView& weights, const PanelLayout& layout, PanelColumns columns, std::byte* packed) {
  for (int64_t tap = 0; tap < layout.runs * layout.taps_per_run; ++tap) {
    for (int64_t channel = 0; channel < layout.channels; ++channel, packed += kPanelStepBytes) {
      read_across<float>(weights, columns, channel * weights.channel_stride + tap * weights.tap_stride,
                         reinterpret_cast<float*>(packed));
    }
  }
}

/// The extremes that decide a panel's facts, column by column.
class Examination {
 public:
  void add_run(std::span<const Across<int16_t>> items) {
    std::array<std::array<Across<int16_t>, 2>, kLengths> lanes = {};
    for (size_t item = 0; item < items.size(); item += 2) {
      for (int length = 0; length < kLengths; ++length) {
        if (item % (kStepBytes << length) == 0) lanes[length] = {};
      }
      for (int64_t column = 0; column < kPanelWidth; ++column) {
        const int16_t a = items[item][column];
        const int16_t b = items[item + 1][column];
        lowest_[column] = std::min({lowest_[column], a, b});
        highest_[column] = std::max({highest_[column], a, b});
        pair_[column] = std::max(pair_[column], static_cast<int16_t>(std::abs(a + b)));
        signed_sum_[column] += a + b;
        absolute_sum_[column] += std::abs(a) + std::abs(b);
        for (int length = 0; length < kLengths; ++length) {
          int16_t& lane = lanes[length][item / 2 % 2][column];
          lane = static_cast<int16_t>(lane + std::abs(a) + std::abs(b));
          lane_[length][column] = std::max(lane_[length][column], lane);
        }
      }
    }
  }

  void narrow(WeightFacts& facts) const {
    // vpmaddubsw saturates a pair, and a lane's results must span less than 2^16.
    constexpr int kLargestPair = 128;
    constexpr int kLargestLane = 257;
    facts.fit_bytes =
        facts.fit_bytes && std::ranges::min(lowest_) >= INT8_MIN && std::ranges::max(highest_) <= INT8_MAX;
    int64_t steps = 0;
    for (int length = 0; length < kLengths && std::ranges::max(lane_[length]) <= kLargestLane; ++length) {
      steps = int64_t{1} << length;
    }
    facts.lane_steps =
        facts.fit_bytes && std::ranges::max(pair_) <= kLargestPair ? std::min(facts.lane_steps, steps) : 0;
    for (int64_t column = 0; column < kPanelWidth; ++column) {
      const int64_t of_one_sign = (int64_t{absolute_sum_[column]} + std::abs(signed_sum_[column])) / 2;
      facts.largest_sum = std::max(facts.largest_sum, 255 * of_one_sign);
    }
  }

  static constexpr int kLengths = 4;  // of 1, 2, 4 and 8 steps
  static_assert(1 << (kLengths - 1) == kMostLaneSteps);

 private:
  Across<int16_t> lowest_ = {};
  Across<int16_t> highest_ = {};
  Across<int16_t> pair_ = {};
  std::array<Across<int16_t>, kLengths> lane_ = {};
  Across<int32_t> signed_sum_ = {};
  Across<int32_t> absolute_sum_ = {};
};

/// 24 times Winograd's G on one axis, but 12 times for the last point.
std::array<Across<int16_t>, kWinogradSide> transform_taps(const Across<int16_t>& a, const Across<int16_t>& b,
                                                          const Across<int16_t>& c) {
  std::array<Across<int16_t>, kWinogradSide> points;
  for (int64_t i = 0; i < kPanelWidth; ++i) {
    points[0][i] = static_cast<int16_t>(6 * a[i]);
    points[1][i] = static_cast<int16_t>(-4 * (a[i] + b[i] + c[i]));
    points[2][i] = static_cast<int16_t>(-4 * (a[i] - b[i] + c[i]));
    points[3][i] = static_cast<int16_t>(a[i] + 2 * b[i] + 4 * c[i]);
    points[4][i] = static_cast<int16_t>(a[i] - 2 * b[i] + 4 * c[i]);
    points[5][i] = static_cast<int16_t>(12 * c[i]);
  }
  return points;
}

/// For each point, the weights of two neighbouring channels.
using PointPairs = std::array<std::array<Across<int16_t>, 2>, kWinogradPoints>;

void transform_filters(const WeightView& weights, PanelColumns columns, int64_t channel, PointPairs& pairs) {
  const auto row = [&](int64_t y) {
    const auto tap = [&](int64_t x) { return integers_across(weights, columns, channel, 3 * y + x); };
    return transform_taps(tap(0), tap(1), tap(2));
  };
  const std::array rows = {row(0), row(1), row(2)};
  for (int x = 0; x < kWinogradSide; ++x) {
    const auto points = transform_taps(rows[0][x], rows[1][x], rows[2][x]);
    for (int y = 0; y < kWinogradSide; ++y) {
      pairs[kWinogradSide * y + x][channel % 2] = points[y];
    }
  }
}

}  // namespace

WeightFacts examine(const WeightView& weights, const PanelLayout& layout) {
  WeightFacts facts{.lane_steps = kMostLaneSteps};
  std::vector<Across<int16_t>> items;
  for_each_panel(layout, [&](PanelColumns columns) {
    Examination examination;
    for (int64_t run = 0; run < layout.runs; ++run) {
      read_run(weights, layout, columns, run, items);
      examination.add_run(items);
    }
    examination.narrow(facts);
  });
  return facts;
}

void pack_panels(const WeightView& weights, const PanelLayout& layout, std::byte* packed, int32_t input_zero_point) {
  for_each_panel(layout, [&](PanelColumns columns) {
    if (layout.product == Product::kFloats) pack_floats(weights, layout, columns, packed);
    if (layout.product == Product::kShorts) pack_shorts(weights, layout, columns, packed);
    if (layout.product == Product::kBytes) pack_bytes(weights, layout, columns, input_zero_point, packed);
    packed += layout.panel_bytes();
  });
}

void pack_depthwise(const WeightView& weights, const DepthwiseLayout& layout, int32_t input_zero_point,
                    std::byte* packed) {
  const int64_t pairs = (layout.taps_per_run + 1) / 2;
  for (int64_t channel = 0; channel < layout.channels; channel += kLanes) {
    const PanelColumns columns{channel, std::min(kLanes, layout.channels - channel)};
    std::array<uint32_t, kLanes> starts = {};
    std::byte* run = packed + kVectorBytes;
    for (int64_t tap = 0; tap < layout.runs * layout.taps_per_run; ++tap) {
      const int64_t place = tap % layout.taps_per_run;
      if (layout.is_paired) {
        const Across<int16_t> integers = integers_across(weights, columns, 0, tap);
        for (int64_t lane = 0; lane < kLanes; ++lane) {
          starts[lane] -= static_cast<uint32_t>(input_zero_point * integers[lane]);
        }
        for (int64_t shift = 0; shift * pairs < layout.weights_per_run(); ++shift) {
          auto* pair = reinterpret_cast<int16_t*>(run + (shift * pairs + (place + shift) / 2) * kVectorBytes);
          for (int64_t lane = 0; lane < kLanes; ++lane) {
            pair[2 * lane + (place + shift) % 2] = integers[lane];
          }
        }
      } else {
        read_across<float>(weights, columns, tap * weights.tap_stride,
                           reinterpret_cast<float*>(run + place * kVectorBytes));
      }
      if (place == layout.taps_per_run - 1) run += layout.weights_per_run() * kVectorBytes;
    }
    std::memcpy(packed, starts.data(), kVectorBytes);
    packed = run;
  }
}

void pack_winograd(const WeightView& weights, const PanelLayout& layout, int64_t panels_per_block, std::byte* packed) {
  for_each_panel(layout, [&](PanelColumns columns) {
    const int64_t panel = columns.first / kPanelWidth;
    const int64_t first_of_block = panel / panels_per_block * panels_per_block;
    const int64_t point_stride =
        std::min(panels_per_block, layout.panels_per_group() - first_of_block) * layout.panel_bytes();
    std::byte* step = packed + (first_of_block * kWinogradPoints + panel - first_of_block) * layout.panel_bytes();
    for (int64_t channel = 0; channel < layout.channels; channel += 2, step += kPanelStepBytes) {
      PointPairs pairs = {};
      transform_filters(weights, columns, channel, pairs);
      if (channel + 1 < layout.channels) transform_filters(weights, columns, channel + 1, pairs);
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        write_step<int16_t, 2>(pairs[point].data(), step + point * point_stride);
      }
    }
  });
}

}  // namespace edgewise::kernels
