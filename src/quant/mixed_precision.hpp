#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.hpp"

// Which layers to leave in float. The noise that layers add to an output is close to independent, so its powers add up,
// and the choice is a knapsack problem. That model only proposes: real trials decide.

namespace edgewise {

struct LayerCost {
  int64_t macs;
  double noise;  // in the outputs, over their signal, when this layer alone is quantized
};

/// For each layer, whether it stays in float.
using FloatChoice = std::vector<bool>;

/// The choice with the fewest MACs in float that `meets_goal`, as far as a few trials find it. No layer of it can go
/// back to int8 alone. Nothing if even all of them fall short.
std::optional<FloatChoice> fewest_macs_in_float(std::span<const LayerCost> layers,
                                                FunctionRef<bool(const FloatChoice&)> meets_goal);

/// The few layers that make far more of `total_noise` than their share of the work, within `most_macs`. It stops once
/// the rest is below `enough`.
FloatChoice worst_offenders(std::span<const LayerCost> layers, double total_noise, double enough, int64_t most_macs);

}  // namespace edgewise
