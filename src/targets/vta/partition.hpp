#pragma once

#include "devices/vta/config.hpp"
#include "ir/graph.hpp"

namespace edgewise::vta {

/// Compiles the ShiftLayers of a lowered graph, with the pools and concatenations between them, into as few regions as
/// the host's steps allow. It does not look into bodies.
void compile_regions(const Config& config, Graph& graph);

}  // namespace edgewise::vta
