#pragma once

#include "ops/elementwise/binary.hpp"

// What each Binary does to one pair of elements. A comparison gives 0 or 1, and Mean gives the sum.

namespace edgewise::ops {

double combine_floats(const Binary& op, double a, double b);

/// Wraps around on overflow, and fails on division by zero. With `is_unsigned`, the bits of `b` are those of a uint64,
/// and so are those of `a` unless it is the base of a power.
int64_t combine_integers(const Binary& op, int64_t a, int64_t b, bool is_unsigned);

/// Nothing where the result is not provable.
std::optional<Dim> combine_sizes(const Binary& op, const Dim& a, const Dim& b);

}  // namespace edgewise::ops
