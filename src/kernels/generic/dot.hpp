#pragma once

#include <type_traits>

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// How far ahead weights are fetched. A prefetch never faults, so it may pass their end.
inline constexpr int64_t kPrefetchBytes = 2048;

template <int kRows, int kVectors, class Visit>
[[gnu::always_inline]] static inline void for_each_sum(const Visit& visit) {
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
      visit(row, vector);
    }
  }
}

/// Tiles of dot products whose sums stay in registers. Bytes need the Isa's `add_quad_products`.
template <class Isa, Product kProduct>
struct RegisterTiles {
  using Sum = std::conditional_t<kProduct == Product::kFloats, Floats, Sums>;

  static Sum add_products(Sum sum, const std::byte* input, Sum weights) {
    if constexpr (kProduct == Product::kFloats) {
      return Isa::fma(splat(load<float>(input)), weights, sum);
    } else if constexpr (kProduct == Product::kShorts) {
      return Isa::add_pair_products(sum, splat(load<uint32_t>(input)), weights);
    } else {
      return Isa::add_quad_products(sum, splat(load<uint32_t>(input)), weights);
    }
  }

  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const DotJob& job, int64_t first_row, int64_t first_column) {
    const std::byte* panel = job.panels + first_column / kPanelWidth * job.panel_stride;
    const std::byte* rows[kRows];
    Sum sums[kRows][kVectors];
    for_each_sum<kRows, kVectors>([&](int row, int vector) {
      rows[row] = job.rows[first_row + row];
      sums[row][vector] = kProduct == Product::kBytes ? load<Sum>(panel + vector * kVectorBytes) : Sum{};
    });
    if constexpr (kProduct == Product::kBytes) panel += kPanelStepBytes;
    for (int64_t run = 0; run < job.run_count; ++run) {
      int64_t offset = job.run_offsets[run];
      for (const int64_t end = offset + job.steps * kStepBytes; offset != end;
           offset += kStepBytes, panel += kPanelStepBytes) {
        __builtin_prefetch(panel + kPrefetchBytes);
        for_each_sum<kRows, kVectors>([&](int row, int vector) {
          sums[row][vector] =
              add_products(sums[row][vector], rows[row] + offset, load<Sum>(panel + vector * kVectorBytes));
        });
      }
    }
    const int64_t stride = job.columns * kStepBytes;
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
    for_each_sum<kRows, kVectors>(
        [&](int row, int vector) { store(output + row * stride + vector * kVectorBytes, sums[row][vector]); });
  }
};

template <class Tiles, int kVectors>
void dot_panel(const DotJob& job, int64_t column) {
  int64_t row = 0;
  // A lone row has too few sums to hide their latency, so seven go as four and three.
  for (; row + kTileRows <= job.row_count && job.row_count - row != kTileRows + 1; row += kTileRows) {
    Tiles::template run<kTileRows, kVectors>(job, row, column);
  }
  if (job.row_count - row >= 4 && job.row_count - row != 5) {
    Tiles::template run<4, kVectors>(job, row, column);
    row += 4;
  }
  if (job.row_count - row >= 3) {
    Tiles::template run<3, kVectors>(job, row, column);
    row += 3;
  }
  if (job.row_count - row == 2) Tiles::template run<2, kVectors>(job, row, column);
  if (job.row_count - row == 1) Tiles::template run<1, kVectors>(job, row, column);
}

/// `Tiles::run<rows, vectors>` computes one tile.
template <class Tiles>
void dot(const DotJob& job) {
  // A last panel that is not full may spill into the next row's sums, so it goes first and is overwritten.
  const int64_t whole = job.columns / kPanelWidth * kPanelWidth;
  if (job.columns - whole > kLanes) {
    dot_panel<Tiles, 2>(job, whole);
  } else if (job.columns > whole) {
    dot_panel<Tiles, 1>(job, whole);
  }
  for (int64_t column = 0; column < whole; column += kPanelWidth) {
    dot_panel<Tiles, 2>(job, column);
  }
}

}  // namespace edgewise::kernels
