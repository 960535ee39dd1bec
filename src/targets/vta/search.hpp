#pragma once

#include "targets/vta/tiling.hpp"

namespace edgewise::vta {

/// One for each layer of a region. The most promising are written out and timed on the cycle model, between their
/// neighbours, whose work theirs may overlap.
std::vector<Tiling> choose_tilings(const CostModel& costs, std::span<const Layer> layers);

}  // namespace edgewise::vta
