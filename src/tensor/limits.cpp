#include "tensor/limits.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace edgewise {

void check_rank(size_t rank) {
  if (rank > kMostRank) fail("a tensor has {} axes, and the limit is {}", rank, kMostRank);
}

void check_limits(const Type& type) {
  if (!type.shape) return;
  check_rank(type.shape->size());
  int64_t room = kMostTensorElements;
  for (const Dim& size : *type.shape) {
    if (!size.is_static()) continue;
    if (size.value() < 0) fail("the shape {} has a negative size", format_shape(*type.shape));
    room /= std::max<int64_t>(size.value(), 1);
    if (room == 0) fail("the shape {} is past the limit of 2^40 elements", format_shape(*type.shape));
  }
}

}  // namespace edgewise
