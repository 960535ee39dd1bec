#include "kernels/byte_steps.hpp"

#include <cstring>

namespace edgewise::kernels {
namespace {

/// `offsets` are those of the step's items, of which the last step of a run may have few.
void gather_step(const std::byte* __restrict first_column, int64_t column_stride, int64_t columns,
                 std::span<const int64_t> offsets, std::byte* __restrict step) {
  const bool is_whole = columns == kPanelWidth && offsets.size() == kStepBytes;
  if (!is_whole) std::memset(step, 0, kPanelStepBytes);
  const auto gather = [&](int64_t stride, int64_t column_count, int64_t items) {
    for (int64_t column = 0; column < column_count; ++column) {
      for (int64_t item = 0; item < items; ++item) {
        step[column * kStepBytes + item] = first_column[column * stride + offsets[item]];
      }
    }
  };
  // The compiler makes much better code of the usual cases once it knows them.
  if (!is_whole) return gather(column_stride, columns, std::ssize(offsets));
  if (column_stride == 1) return gather(1, kPanelWidth, kStepBytes);
  const bool are_neighbours =
      offsets[1] == offsets[0] + 1 && offsets[2] == offsets[0] + 2 && offsets[3] == offsets[0] + 3;
  if (!are_neighbours) return gather(column_stride, kPanelWidth, kStepBytes);
  for (int64_t column = 0; column < kPanelWidth; ++column) {
    std::memcpy(step + column * kStepBytes, first_column + column * column_stride + offsets[0], kStepBytes);
  }
}

}  // namespace

ByteStepReader::ByteStepReader(const WeightView& weights, const PanelLayout& layout)
    : weights_(weights), run_stride_(layout.taps_per_run * weights.tap_stride) {
  for (int64_t tap = 0; tap < layout.taps_per_run; ++tap) {
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      offsets_.push_back(tap * weights.tap_stride + channel * weights.channel_stride);
    }
  }
  PanelLayout of_bytes = layout;
  of_bytes.product = Product::kBytes;
  steps_.resize(of_bytes.steps_per_run());
}

std::span<const ByteStep> ByteStepReader::read(PanelColumns columns, int64_t run) {
  const std::byte* first_column = weights_.data + columns.first * weights_.column_stride + run * run_stride_;
  for (size_t item = 0; item < offsets_.size(); item += kStepBytes) {
    gather_step(first_column, weights_.column_stride, columns.count,
                std::span(offsets_).subspan(item, std::min<size_t>(kStepBytes, offsets_.size() - item)),
                reinterpret_cast<std::byte*>(&steps_[item / kStepBytes]));
  }
  const std::span<const int32_t> zero_points(weights_.zero_points + columns.first, columns.count);
  const bool is_symmetric = std::ranges::count(zero_points, 0) == columns.count;
  if (weights_.element != Element::kInt8 || !is_symmetric) subtract_zero_points(columns);
  return steps_;
}

void ByteStepReader::subtract_zero_points(PanelColumns columns) {
  const bool is_signed = weights_.element == Element::kInt8;
  for (size_t item = 0; item < offsets_.size(); ++item) {
    uint8_t* step = reinterpret_cast<uint8_t*>(&steps_[item / kStepBytes]) + item % kStepBytes;
    for (int64_t column = 0; column < columns.count; ++column) {
      uint8_t& code = step[column * kStepBytes];
      const int32_t weight =
          (is_signed ? static_cast<int8_t>(code) : code) - weights_.zero_points[columns.first + column];
      fit_bytes_ = fit_bytes_ && weight >= INT8_MIN && weight <= INT8_MAX;
      code = static_cast<uint8_t>(weight);
    }
  }
}

}  // namespace edgewise::kernels
