#pragma once

#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// A tensor seen as [outer][reduced][inner].
struct Split {
  int64_t outer = 1;
  int64_t reduced = 1;
  int64_t inner = 1;
};

/// For fewer classes than a vector has lanes, as segmentation and detection often have.
Launch plan_short_softmax(const kernels::KernelSet& kernels, const Split& split);

}  // namespace edgewise::runtime
