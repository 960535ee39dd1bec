#pragma once

#include <type_traits>

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// kRows x kVectors dot products, whose sums stay in registers. `Sum` is Floats, or Sums for pairs of int16.
template <class Isa, class Sum, int kRows, int kVectors>
class DotTile {
 public:
  /// With `row_terms`, it uses Winograd's inner product.
  template <bool kPaired>
  [[gnu::noinline]] static void run(const DotJob& job, int64_t first_row, int64_t first_column,
                                    const uint32_t* row_terms) {
    DotTile tile;
    const std::byte* panel = job.panels + first_column / kPanelWidth * job.panel_stride;
    each([&](int row, int vector) {
      tile.rows_[row] = job.rows[first_row + row];
      tile.sums_[row][vector] = Sum{};
      if constexpr (kPaired)
        tile.sums_[row][vector] -= load<Sums>(panel + vector * kVectorBytes) + row_terms[first_row + row];
    });
    if constexpr (kIsInteger) panel += kPanelStepBytes;

    const int64_t paired = kPaired ? job.paired_steps : 0;
    for (int64_t run = 0; run < job.run_count; ++run, panel += job.steps * kPanelStepBytes) {
      const int64_t offset = job.run_offsets[run];
      if constexpr (kPaired) tile.add_paired_steps(offset, panel, paired);
      tile.add_steps(offset + 2 * paired * kStepBytes, panel + 2 * paired * kPanelStepBytes, job.steps - 2 * paired);
    }

    const int64_t stride = job.columns * kStepBytes;
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
    each([&](int row, int vector) { store(output + row * stride + vector * kVectorBytes, tile.sums_[row][vector]); });
  }

 private:
  static constexpr bool kIsInteger = std::is_same_v<Sum, Sums>;

  template <class Visit>
  [[gnu::always_inline]] static void each(const Visit& visit) {
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 2
      for (int vector = 0; vector < kVectors; ++vector) {
        visit(row, vector);
      }
    }
  }

  Sum input(int row, int64_t offset) const {
    return splat(load<std::conditional_t<kIsInteger, uint32_t, float>>(rows_[row] + offset));
  }

  [[gnu::always_inline]] void add_steps(int64_t offset, const std::byte* panel, int64_t steps) {
    for (const int64_t end = offset + steps * kStepBytes; offset != end;
         offset += kStepBytes, panel += kPanelStepBytes) {
      each([&](int row, int vector) {
        const Sum weights = load<Sum>(panel + vector * kVectorBytes);
        if constexpr (kIsInteger) {
          sums_[row][vector] = Isa::add_pair_products(sums_[row][vector], input(row, offset), weights);
        } else {
          sums_[row][vector] = Isa::fma(input(row, offset), weights, sums_[row][vector]);
        }
      });
    }
  }

  [[gnu::always_inline]] void add_paired_steps(int64_t offset, const std::byte* panel, int64_t steps) {
    constexpr int64_t kStride = kPanelStepBytes / kVectorBytes;
    const auto* weights = reinterpret_cast<const Sums*>(panel);
    const Sums* partners = weights + steps * kStride;
    const int64_t end = offset + steps * kStepBytes;
    for (int64_t partner = end; offset != end; offset += kStepBytes, partner += kStepBytes) {
      each([&](int row, int vector) {
        sums_[row][vector] = Isa::add_pair_products_of_sums(sums_[row][vector], input(row, offset), partners + vector,
                                                            input(row, partner), weights + vector);
      });
      weights += kStride;
      partners += kStride;
    }
  }

  const std::byte* rows_[kRows];
  Sum sums_[kRows][kVectors];
};

template <class Isa, class Sum, bool kPaired, int kVectors>
void dot_panel(const DotJob& job, int64_t column, const uint32_t* row_terms) {
  int64_t row = 0;
  for (; row + kTileRows <= job.row_count; row += kTileRows) {
    DotTile<Isa, Sum, kTileRows, kVectors>::template run<kPaired>(job, row, column, row_terms);
  }
  const int64_t left = job.row_count - row;
  if (left >= 4) DotTile<Isa, Sum, 4, kVectors>::template run<kPaired>(job, row, column, row_terms);
  if (left == 2 || left == 3) DotTile<Isa, Sum, 2, kVectors>::template run<kPaired>(job, row, column, row_terms);
  if (left % 2 == 1) DotTile<Isa, Sum, 1, kVectors>::template run<kPaired>(job, job.row_count - 1, column, row_terms);
}

template <class Isa, class Sum, bool kPaired>
void dot_panels(const DotJob& job, const uint32_t* row_terms) {
  // The last panel may spill into the next row's sums, so it goes first and is overwritten.
  for (int64_t column = (job.columns - 1) / kPanelWidth * kPanelWidth; column >= 0; column -= kPanelWidth) {
    if (job.columns - column > kLanes) {
      dot_panel<Isa, Sum, kPaired, 2>(job, column, row_terms);
    } else {
      dot_panel<Isa, Sum, kPaired, 1>(job, column, row_terms);
    }
  }
}

template <class Isa, class Sum>
void dot(const DotJob& job) {
  dot_panels<Isa, Sum, false>(job, nullptr);
}

/// Integer dot products by Winograd's inner product; see paired_steps. The Isa needs `add_pair_products_of_sums`.
template <class Isa>
void paired_dot(const DotJob& job) {
  // A row's term must be shared by enough products to pay.
  constexpr int64_t kLeastPairs = 32 * kPanelWidth;
  const int64_t paired = job.paired_steps;
  if (job.run_count * paired * job.columns < kLeastPairs || job.columns < kPanelWidth) return dot<Isa, Sums>(job);

  uint32_t row_terms[kMostDotRows];
  for (int64_t row = 0; row < job.row_count; ++row) {
    Sums terms = {};
    for (int64_t run = 0; run < job.run_count; ++run) {
      const std::byte* inputs = job.rows[row] + job.run_offsets[run];
      for (int64_t at = 0; at < paired * kStepBytes; at += kVectorBytes) {
        terms = Isa::add_pair_products(terms, load<Sums>(inputs + at), load<Sums>(inputs + paired * kStepBytes + at));
      }
    }
    const HalfSums halves = lower_half(terms) + upper_half(terms);
    row_terms[row] = (halves[0] + halves[1]) + (halves[2] + halves[3]);
  }
  dot_panels<Isa, Sums, true>(job, row_terms);
}

}  // namespace edgewise::kernels
