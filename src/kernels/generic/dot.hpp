#pragma once

#include <type_traits>

#include "kernels/generic/vectors.hpp"

// Dot products, tile by tile. A kind of `Tiles` has
//
//     kColumns                      of one vector of sums
//     kMostRows, kMostVectors       of a tile
//     run<rows, vectors>(job, first_row, end_row, first_column, prefetch)     for some tiles, one below the other

namespace edgewise::kernels {

/// Walks through the weights that the next job needs, at such a pace that this job's steps just cover them. Only the
/// first tile of a panel would otherwise wait for memory, and that for long.
struct Prefetch {
  uintptr_t next;
  int64_t pace;

  [[gnu::always_inline]] void step() {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next += pace;
  }
};

template <int kRows, int kColumns>
[[gnu::always_inline]] static inline void prefetch_tile(const ItemsBySum& items, int64_t row, int64_t column) {
  constexpr int64_t kLineBytes = 64;
  if (items.first == nullptr) return;
  const std::byte* first = items.first + row * items.row_bytes + column * items.item_size;
  for (int64_t at = 0; at < kColumns * items.item_size; at += kLineBytes) {
    for (int i = 0; i < kRows; ++i) {
      __builtin_prefetch(first + i * items.row_bytes + at, 0, 2);
    }
  }
}

template <int kRows, int kColumns>
[[gnu::always_inline]] static inline void prefetch_finish(const DotJob& job, int64_t row, int64_t column) {
  if (job.results.first == nullptr) return;
  prefetch_tile<kRows, kColumns>(job.results, row, column);
  prefetch_tile<kRows, kColumns>(job.residuals, row, column);
}

template <int kRows, int kVectors, class Visit>
[[gnu::always_inline]] static inline void for_each_sum(const Visit& visit) {
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (int vector = 0; vector < kVectors; ++vector) {
      visit(row, vector);
    }
  }
}

/// Tiles whose sums stay in registers. Beside the sizes of a tile, `Products` has
///
///     Sum, Weights                  for kColumns columns
///     kHasStarts                    whether they are of bytes
///     start(weights)                the Sum that holds these numbers
///     add(sum, inputs, weights)     for one step
///     result(sum)                   as it is stored
template <class Products>
struct RegisterTiles : Products {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const DotJob& shared_job, int64_t first_row, int64_t end_row, int64_t first_column,
                                    Prefetch& shared_prefetch) {
    // Copies, which the stores cannot alias.
    const DotJob job = shared_job;
    Prefetch prefetch = shared_prefetch;
    for (int64_t row = first_row; row < end_row; row += kRows) {
      prefetch_finish<kRows, kVectors * Products::kColumns>(shared_job, row, first_column);
      run_tile<kRows, kVectors>(job, row, first_column, prefetch);
    }
    shared_prefetch = prefetch;
  }

  template <int kRows, int kVectors>
  [[gnu::always_inline]] static void run_tile(const DotJob& job, int64_t first_row, int64_t first_column,
                                              Prefetch& prefetch) {
    using Weights = typename Products::Weights;
    using Item = std::remove_cvref_t<decltype(Weights{}[0])>;
    constexpr int kPerPanel = kPanelWidth / Products::kColumns;
    const int64_t panel_stride = job.panel_stride;
    const std::byte* step = job.panels + first_column / kPanelWidth * panel_stride;
    const auto weights = [&](int vector) {
      return load<Weights>(step + vector / kPerPanel * panel_stride + vector % kPerPanel * sizeof(Weights));
    };
    const std::byte* rows[kRows];
    typename Products::Sum sums[kRows][kVectors];
    for_each_sum<kRows, kVectors>([&](int row, int vector) {
      rows[row] = job.rows[first_row + row];
      sums[row][vector] = Products::start(Products::kHasStarts ? weights(vector) : Weights{});
    });
    if constexpr (Products::kHasStarts) step += kPanelStepBytes;
    const int64_t* run = job.run_offsets;
    do {
      int64_t offset = *run;
      const int64_t end = offset + job.steps * kStepBytes;
      do {
        prefetch.step();
        for_each_sum<kRows, kVectors>([&](int row, int vector) {
          const Weights inputs = load<Item>(rows[row] + offset) - Weights{};
          sums[row][vector] = Products::add(sums[row][vector], inputs, weights(vector));
        });
        step += kPanelStepBytes;
      } while ((offset += kStepBytes) != end);
    } while (++run != job.run_offsets + job.run_count);
    const int64_t stride = job.columns * kStepBytes;
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
    for_each_sum<kRows, kVectors>([&](int row, int vector) {
      store(output + vector * sizeof(Weights), Products::result(sums[row][vector]));
      if (vector == kVectors - 1) output += stride;
      asm("" : "+r"(output));  // or the compiler keeps every row's address, and runs out of registers
    });
  }
};

/// What Products have in common whose Sum is one register. A tile is a panel wide, or four where a register holds a
/// panel.
template <class Vector>
struct PlainProducts {
  using Sum = Vector;
  using Weights = Vector;
  static constexpr int kColumns = sizeof(Vector) / kStepBytes;
  static constexpr int kMostRows = kTileRows;
  static constexpr int kMostVectors = kColumns == kPanelWidth ? 4 : kPanelWidth / kColumns;
  static constexpr bool kHasStarts = false;
};

template <class Isa>
struct FloatProducts : PlainProducts<Floats> {
  static Floats start(Floats zeros) { return zeros; }
  static Floats add(Floats sum, Floats inputs, Floats weights) { return Isa::fma(inputs, weights, sum); }
  static Floats result(Floats sum) { return sum; }
};

/// `Instruction::add(sums, inputs, weights)` adds the products of shorts or of bytes that share a lane.
template <class Instruction, Product kProduct>
struct IntegerProducts : PlainProducts<Sums> {
  static constexpr bool kHasStarts = kProduct == Product::kBytes;

  static Sums start(Sums numbers) { return numbers; }
  static Sums add(Sums sum, Sums inputs, Sums weights) { return Instruction::add(sum, inputs, weights); }
  static Sums result(Sums sum) { return sum; }
};

template <class Tiles, int kVectors>
void dot_column(const DotJob& job, int64_t column, Prefetch& prefetch) {
  int64_t row = 0;
  const auto left = [&] { return job.row_count - row; };
  const auto take = [&]<int kRows>(int64_t tiles) {
    if (tiles > 0) Tiles::template run<kRows, kVectors>(job, row, row + tiles * kRows, column, prefetch);
    row += tiles * kRows;
  };
  // A lone row has too few sums to hide their latency, so seven go as four and three.
  if constexpr (Tiles::kMostRows >= kTileRows) {
    take.template operator()<kTileRows>((left() - (left() % kTileRows == 1 ? 2 : 0)) / kTileRows);
    take.template operator()<4>(left() == 5 ? 0 : left() / 4);
  }
  take.template operator()<3>(left() / 3);
  take.template operator()<2>(left() / 2);
  take.template operator()<1>(left());
}

template <class Tiles, int kVectors = Tiles::kMostVectors>
void dot_last_column(const DotJob& job, int64_t column, Prefetch& prefetch) {
  if (job.columns - column > (kVectors - 1) * Tiles::kColumns) {
    return dot_column<Tiles, kVectors>(job, column, prefetch);
  }
  if constexpr (kVectors > 1) dot_last_column<Tiles, kVectors - 1>(job, column, prefetch);
}

template <class Tiles>
void dot(const DotJob& job) {
  constexpr int64_t kTileColumns = Tiles::kMostVectors * Tiles::kColumns;
  const int64_t tiles = ((job.columns - 1) / kTileColumns + 1) * ((job.row_count - 1) / Tiles::kMostRows + 1);
  const int64_t pace = job.upcoming_bytes == 0 ? 0 : (job.upcoming_bytes - 1) / (tiles * job.run_count * job.steps) + 1;
  Prefetch prefetch{reinterpret_cast<uintptr_t>(pace != 0 ? job.upcoming : job.panels), pace};

  // A last vector that is not full spills into the next row's sums, so it goes first and is overwritten.
  const int64_t whole = job.columns / kTileColumns * kTileColumns;
  dot_last_column<Tiles>(job, whole, prefetch);
  for (int64_t column = 0; column < whole; column += kTileColumns) {
    dot_column<Tiles, Tiles::kMostVectors>(job, column, prefetch);
  }
}

template <class Products>
inline constexpr auto kDotOf = dot<RegisterTiles<Products>>;

}  // namespace edgewise::kernels
