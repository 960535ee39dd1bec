#include "runtime/steps/strided_copy.hpp"

#include <algorithm>

namespace edgewise::runtime {
namespace {

using Loop = LoopNest::Loop;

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
      data.kernels.copy({from + (start_[0] + offsets[0]) * element_size_ + row * rows_.strides[0],
                         to + (start_[1] + offsets[1]) * element_size_ + row * rows_.strides[1],
                         item_size_,
                         {rows, rows_.strides[0], rows_.strides[1]},
                         {columns_.count, columns_.strides[0], columns_.strides[1]}});
      begin += rows;
    }
  });
}

}  // namespace edgewise::runtime
