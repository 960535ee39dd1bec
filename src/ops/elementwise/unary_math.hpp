#pragma once

#include <numbers>

#include "ops/elementwise/unary.hpp"

// What each Unary does to one element. A test gives 0 or 1.

namespace edgewise::ops {

inline constexpr double kGeluTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluTanhCubic = 0.044715;

double apply_to_float(const Unary& op, double x);

/// Wraps around on overflow. Without `is_signed_type`, the bits of `x` are those of a uint64.
int64_t apply_to_integer(const Unary& op, int64_t x, bool is_signed_type);

}  // namespace edgewise::ops
