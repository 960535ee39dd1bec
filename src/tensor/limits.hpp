#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/type.hpp"

// A few bytes of a file may state any shape. Within these limits, an offset in bytes cannot overflow.

namespace edgewise {

inline constexpr size_t kMostRank = 32;

/// Of one tensor, where a size of 0 counts as 1.
inline constexpr int64_t kMostTensorElements = int64_t{1} << 40;

void check_rank(size_t rank);

/// Fails when what is known of the shape is negative, or past the limits.
void check_limits(const Type& type);

}  // namespace edgewise
