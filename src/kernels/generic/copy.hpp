#pragma once

#include <utility>

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// Calls `copy_item(from, to)`. In a transpose every column is a cache line of its own, so a block of them stays in
/// cache from row to row.
template <class CopyItem>
[[gnu::always_inline]] static inline void for_each_item(const CopyJob job, const CopyItem& copy_item) {
  const bool is_far = __builtin_labs(job.columns.from_step) + __builtin_labs(job.columns.to_step) > 128;
  const int64_t block = is_far && job.item_size < 64 ? 16 : 256;
  for (int64_t first = 0; first < job.columns.count; first += block) {
    const int64_t count = smaller(block, job.columns.count - first);
    for (int64_t row = 0; row < job.rows.count; ++row) {
      const std::byte* from = job.from + row * job.rows.from_step + first * job.columns.from_step;
      std::byte* to = job.to + row * job.rows.to_step + first * job.columns.to_step;
#pragma GCC unroll 4
      for (int64_t column = 0; column < count; ++column) {
        copy_item(from + column * job.columns.from_step, to + column * job.columns.to_step);
      }
    }
  }
}

/// For items of kBytes to twice that, which two overlapping moves cover.
template <int64_t kBytes>
static void copy_small_items(const CopyJob& job) {
  if (job.item_size == kBytes) {
    return for_each_item(job, [](const std::byte* from, std::byte* to) { std::memcpy(to, from, kBytes); });
  }
  for_each_item(job, [last = job.item_size - kBytes](const std::byte* from, std::byte* to) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + last, from + last, kBytes);
  });
}

static inline void copy_items(const CopyJob& job) {
  constexpr int64_t kWorthACall = 1024;
  const int64_t size = job.item_size;
  if (size < 2) return copy_small_items<1>(job);
  if (size < 4) return copy_small_items<2>(job);
  if (size < 8) return copy_small_items<4>(job);
  if (size < 16) return copy_small_items<8>(job);
  if (size <= 32) return copy_small_items<16>(job);
  if (size >= kWorthACall) {
    return for_each_item(job, [=](const std::byte* from, std::byte* to) { std::memcpy(to, from, size); });
  }
  for_each_item(job, [=](const std::byte* from, std::byte* to) {
    for_each_span(size, kRegisterBytes, [=](int64_t at) { store(to + at, load<Bytes>(from + at)); });
  });
}

// The compiler makes shuffles of the next two.

/// Writes kPlanes planes as the channels of pixels.
template <class Item, int kPlanes>
static void interleave(const std::byte* __restrict from, int64_t plane_step, int64_t pixels, std::byte* __restrict to) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int plane = 0; plane < kPlanes; ++plane) {
      store(to + (pixel * kPlanes + plane) * sizeof(Item),
            load<Item>(from + plane * plane_step + pixel * sizeof(Item)));
    }
  }
}

template <class Item>
static void copy_every_other(const std::byte* __restrict from, int64_t count, std::byte* __restrict to) {
  for (int64_t i = 0; i < count; ++i) {
    store(to + i * sizeof(Item), load<Item>(from + 2 * i * sizeof(Item)));
  }
}

/// The items of the first or the second half of `a` and `b`, in turns.
template <size_t kHalf, class Vector, size_t... kLane>
[[gnu::always_inline]] static inline Vector zip(Vector a, Vector b, std::index_sequence<kLane...> /*lanes*/) {
  constexpr size_t kCount = sizeof...(kLane);
#ifdef __clang__
  return __builtin_shufflevector(a, b, (kHalf * kCount / 2 + kLane / 2 + kLane % 2 * kCount)...);
#else
  return __builtin_shuffle(a, b, Vector{(kHalf * kCount / 2 + kLane / 2 + kLane % 2 * kCount)...});
#endif
}

/// Transposes squares of one `Vector` a side. `read` is the axis along which the source is dense, and `written` that of
/// the target. `read` has at least one side. If `written` has less, each line spills into the one after it.
template <class Vector>
[[gnu::flatten]] static void transpose(const CopyJob job, const CopyJob::Axis read, const CopyJob::Axis written) {
  constexpr int64_t kSide = sizeof(Vector) / sizeof(Vector{}[0]);
  const auto square = [&](int64_t across, int64_t down) {
    const std::byte* from = job.from + across * read.from_step + down * written.from_step;
    std::byte* to = job.to + across * read.to_step + down * written.to_step;
    Vector lines[kSide];
#pragma GCC unroll 16
    for (int line = 0; line < kSide; ++line) {
      lines[line] = load<Vector>(from + smaller(line, written.count - 1) * written.from_step);
    }
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
      Vector zipped[kSide];
#pragma GCC unroll 8
      for (int line = 0; line < kSide / 2; ++line) {
        zipped[2 * line] = zip<0>(lines[line], lines[line + kSide / 2], std::make_index_sequence<kSide>());
        zipped[2 * line + 1] = zip<1>(lines[line], lines[line + kSide / 2], std::make_index_sequence<kSide>());
      }
#pragma GCC unroll 16
      for (int line = 0; line < kSide; ++line) {
        lines[line] = zipped[line];
      }
    }
#pragma GCC unroll 16
    for (int line = 0; line < kSide; ++line) {
      store(to + line * read.to_step, lines[line]);
    }
  };
  // Stripes of whole cache lines.
  const int64_t width = written.count > kSide ? written.count : kSide;
  const int64_t stripe = smaller(width, 4 * kSide);
  for_each_span(width, stripe, [&](int64_t first) {
    for_each_span(read.count, kSide, [&](int64_t across) {
      for_each_span(stripe, kSide, [&](int64_t down) { square(across, first + down); });
    });
  });
}

/// Returns false where no quick way fits.
template <class Item, class Vector>
static bool copy_elements(const CopyJob& job) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(Item));
  const bool writes_columns = job.columns.to_step == kSize;
  const CopyJob::Axis written = writes_columns ? job.columns : job.rows;
  const CopyJob::Axis other = writes_columns ? job.rows : job.columns;
  if (written.to_step != kSize) return false;
  if (written.from_step == 2 * kSize && written.count > 4) {
    for (int64_t i = 0; i < other.count; ++i) {
      copy_every_other<Item>(job.from + i * other.from_step, written.count, job.to + i * other.to_step);
    }
    return true;
  }
  if (other.from_step != kSize) return false;
  if (written.count >= 2 && written.count <= 4 && other.to_step == written.count * kSize) {
    constexpr decltype(&interleave<Item, 2>) kWays[] = {interleave<Item, 2>, interleave<Item, 3>, interleave<Item, 4>};
    kWays[written.count - 2](job.from, written.from_step, other.count, job.to);
    return true;
  }
  constexpr int64_t kSide = sizeof(Vector) / kSize;
  if (written.count < kSide) {
    if (2 * written.count < kSide || other.to_step != written.count * kSize || other.count <= kSide) return false;
    // The last line must not spill.
    const int64_t last = other.count - 1;
    transpose<Vector>(job, {last, other.from_step, other.to_step}, written);
    copy_items({job.from + last * other.from_step, job.to + last * other.to_step, kSize, {1, 0, 0}, written});
    return true;
  }
  if (other.count < kSide) return false;
  transpose<Vector>(job, other, written);
  return true;
}

template <class Isa>
void copy(const CopyJob& job) {
  using SixteenBytes = uint8_t __attribute__((vector_size(16)));
  using FourInts = uint32_t __attribute__((vector_size(16)));
  if (job.item_size == 1 && copy_elements<uint8_t, SixteenBytes>(job)) return;
  if (job.item_size == 4 && copy_elements<uint32_t, FourInts>(job)) return;
  constexpr int64_t kShortRow = 8;
  const bool runs_down = job.columns.count < kShortRow && job.rows.count > job.columns.count;
  copy_items(runs_down ? CopyJob{job.from, job.to, job.item_size, job.columns, job.rows} : job);
}

}  // namespace edgewise::kernels
