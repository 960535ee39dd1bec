#pragma once

#include <string>
#include <vector>

#include "quant/histogram.hpp"

namespace edgewise {

/// What calibration saw of a value, in few enough bins to draw, and the range that its codes got.
struct ObservedRange {
  std::string value;
  std::string node;  // the user's node that makes it; empty for an input
  Range seen;
  Range chosen;
  std::vector<int64_t> counts;  // evenly over `seen`, and without the zeros
};

/// The counts of an ObservedRange.
std::vector<int64_t> coarse_counts(const Histogram& histogram);

}  // namespace edgewise
