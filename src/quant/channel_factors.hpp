#pragma once

#include <string_view>

#include "quant/placement.hpp"
#include "quant/plan.hpp"

// One range must serve all the channels of a value, and a narrow channel beside a wide one gets few codes. Dividing
// each by a factor of its own evens them out, at the cost of less even weights in the layers that read them. This one
// step is cross-layer equalisation, the per-channel scale of a depthwise layer, and the smoothing of a transformer's
// outliers.

namespace edgewise {

inline constexpr std::string_view kEvenSuffix = "_even";

/// Divides each named value by its factors, in the weights that compute it where it can, and multiplies by them again
/// wherever it is read. The graph computes the same function. A divided value is named as the original, plus
/// kEvenSuffix.
void apply_channel_factors(Graph& graph, const ChannelFactors& factors, LayerFilter accepts);

}  // namespace edgewise
