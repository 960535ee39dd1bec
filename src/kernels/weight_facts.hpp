#pragma once

#include "kernels/packing.hpp"

namespace edgewise::kernels {

/// What integer weights, less their zero points, allow. The other facts hold only if they fit bytes.
struct WeightFacts {
  bool fit_bytes = true;
  int64_t lane_steps = 0;   // the most that 16-bit lanes hold exactly, whatever the inputs are; perhaps none
  int64_t largest_sum = 0;  // no result is larger in magnitude
};

/// Only the groups, columns, channels and runs of the layout count.
WeightFacts examine(const WeightView& weights, const PanelLayout& layout);

}  // namespace edgewise::kernels
