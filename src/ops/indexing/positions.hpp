#pragma once

#include <limits>

#include "ops/term.hpp"

// What the operators that take indices share.

namespace edgewise::ops {

/// Stands for an attribute `axis` that is left out, where that means to work on the flattened tensor.
inline constexpr int64_t kNoAxis = std::numeric_limits<int64_t>::max();

/// Counts an index from the front. Fails on one that is out of range.
int64_t position_of(int64_t index, int64_t size);

/// The list 0, 1, 2, ... for an axis of `x`.
Term positions_along(const Term& x, int64_t axis);

}  // namespace edgewise::ops
