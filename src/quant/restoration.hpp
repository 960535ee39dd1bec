#pragma once

#include "ir/graph.hpp"
#include "quant/scheme.hpp"

// From a quantized model of any dialect back to float, or on to another scheme.

namespace edgewise {

/// A QuantizeLinear clips as well as rounds, and exporters drop the Relu or the Clip that it makes needless.
enum class Clipping {
  kImplied,  // restore a Relu where the range starts at zero, and a Clip where it is [0, 6], [0, 1] or [-1, 1]
  kAll,      // keep every range, as a network that was trained with them may need
};

/// Turns weights into floats, and removes the rounding of activations. Codes that the model takes or gives stay.
void restore_floats(Graph& graph, Clipping clipping);

/// The same, but each activation with one scale keeps its range, on a grid of the scheme. The weights are yet to be
/// quantized.
void convert_activations(Graph& graph, const Scheme& scheme, Clipping clipping);

/// The nodes that still make or read codes.
std::vector<const Node*> find_quantized_nodes(const Graph& graph);

}  // namespace edgewise
