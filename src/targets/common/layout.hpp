#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// A global pool is a reduction, which works in any layout.
Rule global_pool_rule();

/// Puts convolutions and pools in the channels-last layout that their kernels need. Every other node follows the layout
/// of its input where it can, so that transposes remain only where some node cannot.
void move_channels_last(Graph& graph);

}  // namespace edgewise
