#pragma once

#include "quant/placement.hpp"

namespace edgewise {

/// A device keeps no floats between its layers. So where a residual add, a BatchNormalization or an average lies
/// between two of them, this lets it read its input through a Conv with one weight for each channel. Placement, channel
/// factors and the rounding of weights then treat it as any other layer. The graph computes the same function.
void spell_plain_terms_as_layers(Graph& graph, LayerFilter accepts);

}  // namespace edgewise
