#pragma once

#include "devices/vta/config.hpp"
#include "ir/graph.hpp"

namespace edgewise::vta {

/// Replaces nodes by one VtaRegion. They come in order, and no path leads from one to another through the host. Each
/// ends a layer, or is a Concat of whole blocks of channels that nothing else reads.
void compile_region(const Config& config, Graph& graph, std::span<const Node* const> nodes);

}  // namespace edgewise::vta
