#include "kernels/packing.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "kernels/byte_steps.hpp"

namespace edgewise::kernels {
namespace {

/// A number for each column of a panel.
template <class Number>
using Across = std::array<Number, kPanelWidth>;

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

std::byte* write_pairs(const std::array<Across<int16_t>, 2>& items, std::byte* packed) {
  ByPair<int16_t> step;
  for (int64_t column = 0; column < kPanelWidth; ++column) {
    step[2 * column] = items[0][column];
    step[2 * column + 1] = items[1][column];
  }
  std::memcpy(packed, step.data(), sizeof step);
  return packed + sizeof step;
}

/// The lanes of a block start so far above the lowest int16 that their negative weights can just take them there.
ByPair<int16_t> lane_starts(std::span<const ByteStep> block) {
  ByPair<int16_t> negative = {};
  for (const ByteStep& step : block) {
    for (size_t i = 0; i < kPairsPerStep; ++i) {
      negative[i] = static_cast<int16_t>(negative[i] - std::min<int16_t>(first_of(step[i]), 0) -
                                         std::min<int16_t>(second_of(step[i]), 0));
    }
  }
  for (int16_t& lane : negative) {
    lane = static_cast<int16_t>(255 * lane + INT16_MIN);
  }
  return negative;
}

/// Of so few steps that int16 holds them.
ByPair<int16_t> sums_of(std::span<const ByteStep> block) {
  ByPair<int16_t> sums = {};
  for (const ByteStep& step : block) {
    for (size_t i = 0; i < kPairsPerStep; ++i) {
      sums[i] = static_cast<int16_t>(sums[i] + first_of(step[i]) + second_of(step[i]));
    }
  }
  return sums;
}

void add_to(ByPair<int32_t>& totals, const ByPair<int16_t>& numbers) {
  for (size_t i = 0; i < kPairsPerStep; ++i) {
    totals[i] += numbers[i];
  }
}

/// Two steps at a time, column by column.
void write_paired_steps(std::span<const ByteStep> steps, std::byte* packed) {
  for (size_t step = 0; step < steps.size(); ++step) {
    std::byte* first = packed + step / 2 * 2 * kPanelStepBytes + step % 2 * kStepBytes;
    for (int64_t column = 0; column < kPanelWidth; ++column) {
      std::memcpy(first + 2 * column * kStepBytes, &steps[step][2 * column], kStepBytes);
    }
  }
}

void pack_bytes(ByteStepReader& reader, const PanelLayout& layout, PanelColumns columns, int32_t input_zero_point,
                std::byte* panel) {
  constexpr size_t kStepsWithinInt16 = 64;
  const size_t block_steps = layout.lane_steps != 0 ? layout.lane_steps : kStepsWithinInt16;
  ByPair<int32_t> weight_sums = {};
  ByPair<int32_t> start_sums = {};
  std::byte* packed = panel + kPanelStepBytes;
  for (int64_t run = 0; run < layout.runs; ++run) {
    const std::span<const ByteStep> steps = reader.read(columns, run);
    for (size_t first = 0; first < steps.size(); first += block_steps) {
      const std::span<const ByteStep> block = steps.subspan(first, std::min(block_steps, steps.size() - first));
      add_to(weight_sums, sums_of(block));
      if (layout.lane_steps != 0) {
        const ByPair<int16_t> starts = lane_starts(block);
        add_to(start_sums, starts);
        std::memcpy(packed, starts.data(), kPanelStepBytes);
        packed += kPanelStepBytes;
      }
      if (layout.pairs_steps) write_paired_steps(block, packed);
      if (!layout.pairs_steps) std::memcpy(packed, block.data(), block.size_bytes());
      packed += block.size_bytes();
    }
  }
  Across<uint32_t> starts = {};
  for (size_t i = 0; i < kPairsPerStep; ++i) {
    starts[i / 2] -= static_cast<uint32_t>(int64_t{input_zero_point} * weight_sums[i] + start_sums[i]);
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
        if (++item % 2 == 0) packed = write_pairs(pair, packed);
      }
    }
    pair[1] = {};
    if (item % 2 == 1) packed = write_pairs(pair, packed);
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

/// One tap of a group of channels, into the weights of its run.
void pack_integer_tap(const Across<int16_t>& integers, const DepthwiseLayout& layout, int64_t tap, std::byte* run) {
  const int64_t place = tap % layout.taps_per_run;
  if (layout.product == Product::kBytes) {
    std::byte* first = run + place * kPanelStepBytes + tap / layout.taps_per_run % kStackedRuns;
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      first[lane * kStepBytes] = static_cast<std::byte>(integers[lane]);
    }
    return;
  }
  const int64_t pairs = (layout.taps_per_run + 1) / 2;
  for (int64_t shift = 0; shift * pairs < layout.weights_per_run(); ++shift) {
    auto* pair = reinterpret_cast<int16_t*>(run + (shift * pairs + (place + shift) / 2) * kVectorBytes);
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      pair[2 * lane + (place + shift) % 2] = integers[lane];
    }
  }
}

}  // namespace

void pack_panels(const WeightView& weights, const PanelLayout& layout, std::byte* packed, int32_t input_zero_point) {
  std::optional<ByteStepReader> bytes;
  if (layout.product == Product::kBytes) bytes.emplace(weights, layout);
  for_each_panel(layout, [&](PanelColumns columns) {
    if (layout.product == Product::kFloats) pack_floats(weights, layout, columns, packed);
    if (layout.product == Product::kShorts) pack_shorts(weights, layout, columns, packed);
    if (bytes) pack_bytes(*bytes, layout, columns, input_zero_point, packed);
    packed += layout.panel_bytes();
  });
}

void pack_depthwise(const WeightView& weights, const DepthwiseLayout& layout, int32_t input_zero_point,
                    std::byte* packed) {
  const int64_t vector_bytes = layout.lanes() * kStepBytes;
  for (int64_t channel = 0; channel < layout.channels; channel += layout.lanes(), packed += layout.group_bytes()) {
    const PanelColumns columns{channel, std::min(layout.lanes(), layout.channels - channel)};
    Across<uint32_t> starts = {};
    for (int64_t tap = 0; tap < layout.runs * layout.taps_per_run; ++tap) {
      const int64_t stack = tap / layout.taps_per_run / layout.stacked_runs();
      std::byte* run = packed + (1 + stack * layout.weights_per_run()) * vector_bytes;
      if (layout.product == Product::kFloats) {
        read_across<float>(weights, columns, tap * weights.tap_stride,
                           reinterpret_cast<float*>(run + tap % layout.taps_per_run * vector_bytes));
        continue;
      }
      const Across<int16_t> integers = integers_across(weights, columns, 0, tap);
      pack_integer_tap(integers, layout, tap, run);
      for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
        starts[lane] -= static_cast<uint32_t>(input_zero_point * integers[lane]);
      }
    }
    std::memcpy(packed, starts.data(), vector_bytes);
  }
}

void pack_filters(const WeightView& weights, int64_t first_column, int64_t columns, int64_t channels, std::byte* taps) {
  constexpr int64_t kTaps = 9;
  const int64_t group_bytes = kTaps * kFilterGroup;
  const int64_t panel_bytes = ceil_divide(channels, 2) * group_bytes;
  const int64_t tap_stride = weights.tap_stride;
  for (int64_t column = 0; column < columns; ++column) {
    // The difference fits a byte, so it does not matter whether the weights are signed.
    const auto* from = reinterpret_cast<const uint8_t*>(weights.data) + (first_column + column) * weights.column_stride;
    const int32_t zero_point = weights.zero_points[first_column + column];
    std::byte* first = taps + column / kPanelWidth * panel_bytes + column % kPanelWidth * 2;
    for (int64_t channel = 0; channel < channels; ++channel, from += weights.channel_stride) {
      std::byte* to = first + channel / 2 * group_bytes + channel % 2;
      for (int64_t tap = 0; tap < kTaps; ++tap) {
        to[tap * kFilterGroup] = static_cast<std::byte>(from[tap * tap_stride] - zero_point);
      }
    }
  }
}

}  // namespace edgewise::kernels
