// Dot products on AVX-512, where a vector holds a whole step of a panel. The other kernels wait for memory rather than
// for arithmetic, so they stay AVX2's.

#ifdef __x86_64__

#include <cstring>

#include <immintrin.h>

#include "kernels/kernel_set.hpp"

namespace edgewise::kernels {
namespace {

constexpr int kMostPanels = 4;

struct FloatProducts {
  static constexpr bool kHasStart = false;

  static __m512i add(__m512i sums, __m512i a, __m512i b) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

struct ShortProducts {
  static constexpr bool kHasStart = false;

  /// With the intrinsic, GCC copies the sums from register to register in every step.
  static __m512i add(__m512i sums, __m512i a, __m512i b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

struct QuadProducts {
  static constexpr bool kHasStart = true;

  static __m512i add(__m512i sums, __m512i a, __m512i b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

__m512i broadcast_step(const std::byte* address) {
  int32_t step = 0;
  std::memcpy(&step, address, sizeof step);
  return _mm512_set1_epi32(step);
}

template <int kRows, int kPanels, class Visit>
[[gnu::always_inline]] inline void for_each_sum(const Visit& visit) {
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int panel = 0; panel < kPanels; ++panel) {
      visit(row, panel);
    }
  }
}

template <class Products, int kRows, int kPanels>
[[gnu::noinline]] void dot_tile(const DotJob& job, int64_t first_row, int64_t first_column) {
  const int64_t panel_stride = job.panel_stride;
  const std::byte* weights = job.panels + first_column / kPanelWidth * panel_stride;
  const std::byte* rows[kRows];
  __m512i sums[kRows][kPanels];
  for_each_sum<kRows, kPanels>([&](int row, int panel) {
    rows[row] = job.rows[first_row + row];
    sums[row][panel] =
        Products::kHasStart ? _mm512_loadu_si512(weights + panel * panel_stride) : _mm512_setzero_si512();
  });
  if (Products::kHasStart) weights += kPanelStepBytes;

  for (int64_t run = 0; run < job.run_count; ++run) {
    int64_t offset = job.run_offsets[run];
    const int64_t end = offset + job.steps * kStepBytes;
    for (; offset != end; offset += kStepBytes, weights += kPanelStepBytes) {
      for_each_sum<kRows, kPanels>([&](int row, int panel) {
        sums[row][panel] = Products::add(sums[row][panel], broadcast_step(rows[row] + offset),
                                         _mm512_loadu_si512(weights + panel * panel_stride));
      });
    }
  }

  const int64_t stride = job.columns * kStepBytes;
  const int64_t last_columns = job.columns - first_column - (kPanels - 1) * kPanelWidth;
  const auto last_mask = static_cast<__mmask16>(last_columns >= kPanelWidth ? 0xFFFF : (1 << last_columns) - 1);
  std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
  for_each_sum<kRows, kPanels>([&](int row, int panel) {
    _mm512_mask_storeu_epi32(output + row * stride + panel * kPanelStepBytes, panel + 1 < kPanels ? 0xFFFF : last_mask,
                             sums[row][panel]);
  });
}

template <class Products, int kPanels>
void dot_panels(const DotJob& job, int64_t column) {
  int64_t row = 0;
  for (; row + kTileRows <= job.row_count; row += kTileRows) {
    dot_tile<Products, kTileRows, kPanels>(job, row, column);
  }
  const int64_t left = job.row_count - row;
  if (left >= 4) dot_tile<Products, 4, kPanels>(job, row, column);
  if (left == 2 || left == 3) dot_tile<Products, 2, kPanels>(job, row, column);
  if (left % 2 == 1) dot_tile<Products, 1, kPanels>(job, job.row_count - 1, column);
}

template <class Products>
void dot(const DotJob& job) {
  int64_t column = 0;
  for (int64_t left = (job.columns + kPanelWidth - 1) / kPanelWidth; left > 0;) {
    // A lone panel has too few sums to hide their latency, so five go as three and two.
    const int64_t panels = left <= kMostPanels ? left : left == kMostPanels + 1 ? 3 : kMostPanels;
    if (panels == 4) dot_panels<Products, 4>(job, column);
    if (panels == 3) dot_panels<Products, 3>(job, column);
    if (panels == 2) dot_panels<Products, 2>(job, column);
    if (panels == 1) dot_panels<Products, 1>(job, column);
    column += panels * kPanelWidth;
    left -= panels;
  }
}

KernelSet with_wide_dot_products(KernelSet kernels) {
  kernels.name = "avx512-vnni";
  kernels.dot_floats = dot<FloatProducts>;
  kernels.dot_shorts = dot<ShortProducts>;
  kernels.dot_bytes = dot<QuadProducts>;
  kernels.byte_products = ByteProducts::kUnsigned;
  kernels.shorts_per_cycle = 56;
  kernels.bytes_per_cycle = 112;
  return kernels;
}

}  // namespace

const KernelSet& avx512_vnni_kernels() {
  static const KernelSet kernels = with_wide_dot_products(avx2_kernels());
  return kernels;
}

}  // namespace edgewise::kernels

#endif
