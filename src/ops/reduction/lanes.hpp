#pragma once

#include "tensor/extents.hpp"

namespace edgewise::ops {

/// A dense tensor seen as [outer, length, inner]: `outer * inner` lanes, each of `length` elements `inner` apart.
struct Lanes {
  /// Each lane runs over the axes from `begin` to before `end`.
  Lanes(std::span<const int64_t> extents, size_t begin, size_t end)
      : outer(count_elements(extents.first(begin))),
        length(count_elements(extents.subspan(begin, end - begin))),
        inner(count_elements(extents.subspan(end))) {}

  int64_t count() const { return outer * inner; }
  int64_t offset(int64_t lane, int64_t step) const { return (lane / inner * length + step) * inner + lane % inner; }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace edgewise::ops
