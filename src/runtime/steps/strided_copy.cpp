#include "runtime/steps/strided_copy.hpp"

#include <algorithm>
#include <cstring>

namespace edgewise::runtime {
namespace {

using Loop = LoopNest::Loop;

/// With strides in bytes. A size that is known when compiling makes each copy one instruction.
template <int64_t kSize>
void copy_plane(const std::byte* from, std::byte* to, Loop rows, Loop columns, int64_t size) {
  // In a transpose every column is a cache line of its own. A block of them stays in cache from row to row.
  constexpr int64_t kBlock = 256;
  const int64_t block = std::abs(columns.strides[0]) + std::abs(columns.strides[1]) > 128 ? 16 : kBlock;
  for (int64_t first = 0; first < columns.count; first += block) {
    const int64_t count = std::min(block, columns.count - first);
    for (int64_t row = 0; row < rows.count; ++row) {
      const std::byte* source = from + row * rows.strides[0] + first * columns.strides[0];
      std::byte* target = to + row * rows.strides[1] + first * columns.strides[1];
#pragma GCC unroll 4
      for (int64_t column = 0; column < count; ++column) {
        std::memcpy(target + column * columns.strides[1], source + column * columns.strides[0],
                    kSize != 0 ? kSize : size);
      }
    }
  }
}

auto plane_copier(int64_t item_size) {
  switch (item_size) {
    case 1:
      return copy_plane<1>;
    case 2:
      return copy_plane<2>;
    case 4:
      return copy_plane<4>;
    case 8:
      return copy_plane<8>;
    case 16:
      return copy_plane<16>;
    default:
      return copy_plane<0>;
  }
}

Loop in_bytes(Loop loop, int64_t element_size) {
  return {loop.count, {loop.strides[0] * element_size, loop.strides[1] * element_size}};
}

}  // namespace

StridedView whole(const Extents& extents) { return {extents, strides_of(extents)}; }

StridedCopy::StridedCopy(const StridedView& from, const StridedView& to, int64_t element_size)
    : nest_(from.extents, from.strides, to.strides),
      start_{from.offset, to.offset},
      element_size_(element_size),
      item_size_(element_size) {
  if (nest_.innermost().strides == LoopNest::Offsets{1, 1}) item_size_ *= nest_.take_innermost().count;
  columns_ = in_bytes(nest_.take_innermost(), element_size);
  if (nest_.rounds() == 1 && item_size_ > element_size) {
    std::swap(rows_, columns_);  // threads share out rows
  } else {
    rows_ = in_bytes(nest_.take_innermost(), element_size);
  }
}

bool StridedCopy::is_plain() const {
  return rows_.count == 1 && columns_.count == 1 && start_ == LoopNest::Offsets{0, 0};
}

void StridedCopy::copy_rows(const std::byte* from, std::byte* to, int64_t rows) const {
  constexpr int64_t kShortRow = 8;
  const Loop some_rows{rows, rows_.strides};
  const bool runs_down = columns_.count < kShortRow && rows > columns_.count;
  plane_copier(item_size_)(from, to, runs_down ? columns_ : some_rows, runs_down ? some_rows : columns_, item_size_);
}

void StridedCopy::run(const StepData& data, const std::byte* from, std::byte* to) const {
  const int64_t all_rows = nest_.rounds() * rows_.count;
  if (all_rows * columns_.count * item_size_ == 0) return;
  constexpr int64_t kBytesPerUnitOfCost = 8;
  const int64_t cost = columns_.count * (1 + item_size_ / kBytesPerUnitOfCost);
  data.for_ranges(all_rows, cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    while (begin < end) {
      const int64_t row = begin % rows_.count;
      const int64_t rows = std::min(rows_.count - row, end - begin);
      const LoopNest::Offsets offsets = nest_.offsets(begin / rows_.count);
      copy_rows(from + (start_[0] + offsets[0]) * element_size_ + row * rows_.strides[0],
                to + (start_[1] + offsets[1]) * element_size_ + row * rows_.strides[1], rows);
      begin += rows;
    }
  });
}

}  // namespace edgewise::runtime
