#pragma once

#include "ir/graph.hpp"

namespace edgewise {

/// Moves whole regions of the graph to another layout where that leaves fewer transposes at their borders. Rules move a
/// transpose one node at a time, which cannot cross a fork such as a squeeze-and-excite block. The graph stays one that
/// ONNX can say. Returns whether any moved; the rules then have transposes to cancel.
bool move_regions_to_cancel_transposes(Graph& graph);

}  // namespace edgewise
