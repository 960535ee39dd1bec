#pragma once

#include "kernels/generic/codes.hpp"

// The transforms of F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity. The fractions are all in the weights,
// which are scaled to whole numbers, so in integers nothing is lost. Each kernel works on a copy of its job, which its
// stores cannot alias.

namespace edgewise::kernels {

/// Its rows add up to 10 in magnitude, so two passes leave codes within int16.
template <class Read, class Write>
[[gnu::always_inline]] static inline void transform_inputs(const Read& read, const Write& write) {
  const Shorts d[kWinogradSide] = {read(0), read(1), read(2), read(3), read(4), read(5)};
  const Shorts even = d[4] - d[2] * 4;
  const Shorts odd = d[3] - d[1] * 4;
  const Shorts wide_even = d[4] - d[2];
  const Shorts wide_odd = (d[3] - d[1]) * 2;
  write(0, (d[0] - d[2]) * 4 + wide_even);
  write(1, even + odd);
  write(2, even - odd);
  write(3, wide_even + wide_odd);
  write(4, wide_even - wide_odd);
  write(5, d[5] - d[3] - wide_odd * 2);
}

/// 24 times Winograd's G on one axis, but 12 times for the last point.
[[gnu::always_inline]] static inline Shorts transform_taps(int64_t point, Shorts a, Shorts b, Shorts c) {
  switch (point) {
    case 0:
      return a * 6;
    case 1:
      return (a + c + b) * -4;
    case 2:
      return (a + c - b) * -4;
    case 3:
      return a + c * 4 + b * 2;
    case 4:
      return a + c * 4 - b * 2;
    default:
      return c * 12;
  }
}

template <class Isa, int kRow>
static void transform_filters(const WinogradWeightsJob job) {
  for (size_t filter = 0; filter < static_cast<size_t>(job.filters); filter += 2 * kWidth) {
    const std::byte* taps = job.taps + filter / kFilterGroup * kFilterGroup * 9 + filter % kFilterGroup;
    const auto tap = [&](int index) { return Isa::widen_signed(taps + index * kFilterGroup); };
    const auto column = [&](int x) { return transform_taps(kRow, tap(x), tap(3 + x), tap(6 + x)); };
    const Shorts row[] = {column(0), column(1), column(2)};
#pragma GCC unroll 6
    for (int x = 0; x < kWinogradSide; ++x) {
      store(job.points + x * job.point_stride + filter * sizeof(int16_t), transform_taps(x, row[0], row[1], row[2]));
    }
  }
}

template <class Isa>
void winograd_weights(const WinogradWeightsJob& job) {
  constexpr decltype(&transform_filters<Isa, 0>) kRows[] = {transform_filters<Isa, 0>, transform_filters<Isa, 1>,
                                                            transform_filters<Isa, 2>, transform_filters<Isa, 3>,
                                                            transform_filters<Isa, 4>, transform_filters<Isa, 5>};
  kRows[job.row](job);
}

/// The weights of the last point are halved, to fit int16.
template <class Read, class Write>
[[gnu::always_inline]] static inline void transform_sums(const Read& read, const Write& write) {
  const Sums m[kWinogradSide] = {read(0), read(1), read(2), read(3), read(4), read(5)};
  const Sums even = m[1] + m[2];
  const Sums odd = m[1] - m[2];
  const Sums wide_even = m[3] + m[4];
  const Sums wide_odd = (m[3] - m[4]) * 2;
  write(0, m[0] + even + wide_even);
  write(1, odd + wide_odd);
  write(2, even + wide_even * 4);
  write(3, odd + wide_odd * 4 + m[5] * 2);
}

template <class Isa>
void winograd_input(const WinogradInputJob& shared_job) {
  const WinogradInputJob job = shared_job;
  const UnsignedCodes codes = as_unsigned(job.format);
  for_each_span(job.channels, 2 * kWidth, [&](int64_t channel) {
    Shorts rows[kWinogradSide][kWinogradSide];
#pragma GCC unroll 1
    for (int y = 0; y < kWinogradSide; ++y) {
      transform_inputs([&](int x) { return centred_shorts<Isa>(job.pixels[kWinogradSide * y + x] + channel, codes); },
                       [&](int x, Shorts point) { rows[y][x] = point; });
    }
    std::byte* column = job.points + channel * sizeof(int16_t);
#pragma GCC unroll 1
    for (int x = 0; x < kWinogradSide; ++x, column += job.point_stride) {
      transform_inputs([&](int y) { return rows[y][x]; },
                       [&](int y, Shorts point) { store(column + kWinogradSide * y * job.point_stride, point); });
    }
  });
}

template <class Isa>
void winograd_output(const WinogradOutputJob& shared_job) {
  constexpr uint32_t kInverseOfNine = 954437177;
  static_assert(9 * kInverseOfNine == 1);
  const WinogradOutputJob job = shared_job;
  const int64_t pixel_bytes = job.columns * kStepBytes;
  for (int64_t patch = 0; patch < job.patches; ++patch) {
    // The last vector of a pixel may spill into the pixels after it, so it goes first and is overwritten.
    for (int64_t at = (pixel_bytes - 1) / kRegisterBytes * kRegisterBytes; at >= 0; at -= kRegisterBytes) {
      Sums rows[kWinogradResults][kWinogradSide];
      const std::byte* column = job.points + patch * pixel_bytes + at;
#pragma GCC unroll 1
      for (int x = 0; x < kWinogradSide; ++x, column += job.point_stride) {
        transform_sums([&](int y) { return load<Sums>(column + kWinogradSide * y * job.point_stride); },
                       [&](int y, Sums sum) { rows[y][x] = sum; });
      }
      std::byte* output = job.rows + kWinogradResults * patch * pixel_bytes + at;
#pragma GCC unroll 1
      for (int y = 0; y < kWinogradResults; ++y, output += job.row_stride) {
        transform_sums([&](int x) { return rows[y][x]; },
                       [&](int x, Sums sum) {
                         store(output + x * pixel_bytes, reinterpret_cast<Ints>(sum * kInverseOfNine) >> 6);
                       });
      }
    }
  }
}

}  // namespace edgewise::kernels
