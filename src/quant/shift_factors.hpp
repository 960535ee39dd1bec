#pragma once

#include "quant/channel_factor_choice.hpp"

// A device that only shifts has one ratio, a power of two, between the sums of a layer and its codes. The step of a
// channel's weights then follows from the step of its result. Channel factors give each channel a step of its own
// again, since the weights of the next layer take them up.

namespace edgewise {

/// Gives factors of 1 to the values that such a device computes and that have none, so that they can be raised later.
void add_unit_factors(const ChannelMap& map, const Placement& placement, ChannelFactors& factors);

/// Chooses each layer's shift for the least noise, and raises the factor of every channel whose weights would not fit
/// with it. The plan has its ranges, and those still hold afterwards.
void fit_factors_to_shifts(const Graph& graph, const ChannelMap& map, const ChannelStatistics& statistics,
                           const Placement& placement, const Scheme& scheme, Plan& plan);

}  // namespace edgewise
