#pragma once

#include "ops/term.hpp"

// Pieces that the expansions of several operators share.

namespace edgewise::ops {

/// In float32 where it is narrower, as squares would overflow a 16-bit float, and positions lose their fractions.
Term widened(Builder& builder, Operand* x);

/// The axes from `axis` on, counted from the end, so that a negative one needs no rank. Empty where that is needed and
/// unknown.
std::vector<int64_t> trailing_axes(int64_t axis, const Shape* shape);

/// A list, shaped to lie along one axis of a tensor of rank `rank` when it is broadcast.
Term along_axis(const Term& list, size_t axis, size_t rank);

/// 0, 1, 2 and so on to before `count`, which is a list of one size. It is a constant where it can be.
Term count_to(Builder& builder, const Term& count, DType dtype);

/// The mean and the variance keep the axes that they were taken over.
struct Spread {
  Term mean;
  Term centred;
  Term variance;
};
Spread spread_over(const Term& x, const std::vector<int64_t>& axes);

}  // namespace edgewise::ops
