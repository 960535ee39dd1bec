#include "tensor/extents.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "tensor/limits.hpp"

namespace edgewise {

int64_t count_elements(std::span<const int64_t> extents) {
  // Zeros are left out of the checked product, so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t extent : extents) {
    if (extent < 0) fail("the shape {} has a negative size", format_extents(extents));
    empty = empty || extent == 0;
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > kMostTensorElements) {
      fail("the shape {} is past the limit of 2^40 elements", format_extents(extents));
    }
  }
  return empty ? 0 : count;
}

Extents strides_of(std::span<const int64_t> extents) {
  Extents strides(extents.size(), 1);
  for (size_t axis = extents.size(); axis-- > 1;) {
    strides[axis - 1] = checked_multiply(strides[axis], extents[axis]);
  }
  return strides;
}

Extents broadcast_strides(std::span<const int64_t> extents, size_t rank) {
  Extents strides = strides_of(extents);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - extents.size(), 0);
  return strides;
}

bool next_index(std::span<int64_t> index, std::span<const int64_t> extents) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < extents[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

size_t normalize_axis(int64_t axis, size_t rank) {
  const auto signed_rank = static_cast<int64_t>(rank);
  if (axis < -signed_rank || axis >= signed_rank) fail("axis {} does not exist in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + signed_rank : axis;
}

bool is_permutation(std::span<const int64_t> permutation) {
  Permutation sorted(permutation.begin(), permutation.end());
  std::sort(sorted.begin(), sorted.end());
  return is_identity(sorted);
}

bool is_identity(std::span<const int64_t> permutation) {
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    if (permutation[axis] != static_cast<int64_t>(axis)) return false;
  }
  return true;
}

Permutation inverse(std::span<const int64_t> permutation) {
  Permutation undone(permutation.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    undone.at(permutation[axis]) = static_cast<int64_t>(axis);
  }
  return undone;
}

Permutation channels_to_last(size_t rank) {
  Permutation permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  if (rank > 2) std::rotate(permutation.begin() + 1, permutation.begin() + 2, permutation.end());
  return permutation;
}

std::string format_extents(std::span<const int64_t> extents) { return extents.empty() ? "scalar" : join(extents, "x"); }

}  // namespace edgewise
