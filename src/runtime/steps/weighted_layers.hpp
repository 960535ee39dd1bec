#pragma once

#include "ops/layers/layer.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// Plans `conv` on the inputs of `request`, whatever the step's own operator is.
std::optional<Launch> plan_convolution(const LaunchRequest& request, const ops::ConvLayer& conv);

}  // namespace edgewise::runtime
