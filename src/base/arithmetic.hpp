#pragma once

#include <cstdint>

namespace edgewise {

/// Sizes come from untrusted files, so their sums and products fail with an error instead of wrapping.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

/// Rounds towards minus infinity. The divisor is positive.
constexpr int64_t floor_divide(int64_t a, int64_t divisor) { return a / divisor - (a % divisor < 0 ? 1 : 0); }

/// Rounds towards plus infinity. The divisor is positive.
constexpr int64_t ceil_divide(int64_t a, int64_t divisor) { return a / divisor + (a % divisor > 0 ? 1 : 0); }

constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_divide(a, multiple) * multiple; }

constexpr uint64_t combine_hashes(uint64_t seed, uint64_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return mixed ^ (mixed >> 29);
}

}  // namespace edgewise
