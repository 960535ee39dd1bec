#pragma once

#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// The elementwise operators whose results are exact, and so the same on every instruction set: Where, comparisons,
/// logic, casts, integer arithmetic and a few functions of floats.
std::optional<Launch> plan_mapping(const LaunchRequest& request);

}  // namespace edgewise::runtime
