#pragma once

#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// The operators that look their results up by indices, which every run checks.
std::optional<Launch> plan_gathering(const LaunchRequest& request);

}  // namespace edgewise::runtime
