#pragma once

#include <string>
#include <vector>

#include "quant/placement.hpp"

namespace edgewise {

/// Whether a weighted node has constant, finite float32 weights with an axis of output channels.
bool has_float_weights(const Node& node);

/// Turns the float weights of every accepted layer whose input is quantized into codes behind a DequantizeLinear, and
/// its bias into int32. Returns the names of those layers. With its moments, a layer's rounding errors make up for each
/// other, and its bias for their mean.
std::vector<std::string> quantize_weights(Graph& graph, const Scheme& scheme, LayerFilter accepts,
                                          const LayerMoments& moments = {});

/// Rounds one output channel's weights, given in units of their scale, to codes no further from zero than the largest.
///
/// Inputs are seldom centred on zero, and neighbouring pixels are alike, so what hurts most is the sum of the rounding
/// errors. After rounding to nearest, the weights closest to a tie are moved until that sum is at most half a step:
/// first within each run of `taps`, and then over the whole channel.
void round_weights(std::span<const float> weights, int64_t taps, int largest_code, std::span<int8_t> codes);

}  // namespace edgewise
