#pragma once

#include "base/function_ref.hpp"
#include "devices/dataflow/code.hpp"

namespace edgewise::dataflow {

struct FittedCurve {
  Curve curve;
  double error = 0;  // the largest that was seen
};

/// Follows a function from `low` to `high`. It halves the worst line until all are within `tolerance`, or the table of
/// 512 lines is full. The function stays within 2^30.
FittedCurve fit_curve(FunctionRef<double(int64_t)> function, int64_t low, int64_t high, double tolerance);

}  // namespace edgewise::dataflow
