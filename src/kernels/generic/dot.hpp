#pragma once

#include <type_traits>

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// Keeps kRows x kVectors sums in registers. `Sum` is Floats, or Ints for pairs of int16.
template <class Isa, class Sum, int kRows, int kVectors>
void dot_tile(const DotJob& job, int64_t first_row) {
  using Step = std::conditional_t<std::is_same_v<Sum, Floats>, float, int32_t>;
  Sum sums[kRows][kVectors] = {};
  const std::byte* rows[kRows];
  for (int row = 0; row < kRows; ++row) {
    rows[row] = job.rows[first_row + row];
  }

  const std::byte* panel = job.panel;
  for (int64_t run = 0; run < job.run_count; ++run) {
    int64_t offset = job.run_offsets[run];
    const int64_t end = offset + job.steps * kStepBytes;
    do {
      Sum weights[kVectors];
#pragma GCC unroll 2
      for (int vector = 0; vector < kVectors; ++vector) {
        weights[vector] = load<Sum>(panel + vector * sizeof(Sum));
      }
#pragma GCC unroll 6
      for (int row = 0; row < kRows; ++row) {
        const Sum input = splat(load<Step>(rows[row] + offset));
#pragma GCC unroll 2
        for (int vector = 0; vector < kVectors; ++vector) {
          if constexpr (std::is_same_v<Sum, Floats>) {
            sums[row][vector] = Isa::fma(input, weights[vector], sums[row][vector]);
          } else {
            sums[row][vector] = Isa::add_pair_products(sums[row][vector], input, weights[vector]);
          }
        }
      }
      panel += kPanelWidth * kStepBytes;
      offset += kStepBytes;
    } while (offset != end);
  }

  const int64_t stride = job.sums_stride * kStepBytes;
  std::byte* output = job.sums + first_row * stride;
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 2
    for (int vector = 0; vector < kVectors; ++vector) {
      store(output + row * stride + vector * sizeof(Sum), sums[row][vector]);
    }
  }
}

template <class Isa, class Sum, int kVectors>
void dot_rows(const DotJob& job) {
  int64_t row = 0;
  for (; row + kTileRows <= job.row_count; row += kTileRows) {
    dot_tile<Isa, Sum, kTileRows, kVectors>(job, row);
  }
  const int64_t left = job.row_count - row;
  if (left >= 4) dot_tile<Isa, Sum, 4, kVectors>(job, row);
  if (left == 2 || left == 3) dot_tile<Isa, Sum, 2, kVectors>(job, row);
  if (left % 2 == 1) dot_tile<Isa, Sum, 1, kVectors>(job, job.row_count - 1);
}

template <class Isa, class Sum>
void dot(const DotJob& job) {
  if (job.columns > kLanes) {
    dot_rows<Isa, Sum, 2>(job);
  } else {
    dot_rows<Isa, Sum, 1>(job);
  }
}

template <class Isa>
void depthwise(const DepthwiseJob& job) {
  const DepthwiseJob local = job;  // which the stores cannot alias
  // The last vector of a pixel may spill into the next pixel, so it goes first and is overwritten.
  for (int64_t channel = (local.channels - 1) / kLanes * kLanes; channel >= 0; channel -= kLanes) {
    const float* weights = local.weights + channel * local.tap_count;
    for (int64_t first = 0; first < local.pixels; first += kDepthwisePixels) {
      const int64_t start = first * local.pixel_stride + channel;
      Floats sums[kDepthwisePixels] = {};
      int64_t tap = 0;
      do {
        const Floats weight = load<Floats>(weights + tap * kLanes);
        const float* input = local.taps[tap] + start;
#pragma GCC unroll 8
        for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
          sums[pixel] = Isa::fma(load<Floats>(input + pixel * local.pixel_stride), weight, sums[pixel]);
        }
      } while (++tap < local.tap_count);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
        store(local.sums + (first + pixel) * local.channels + channel, sums[pixel]);
      }
    }
  }
}

}  // namespace edgewise::kernels
