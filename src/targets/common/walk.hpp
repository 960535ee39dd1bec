#pragma once

#include "ir/graph.hpp"

namespace edgewise {

/// Visits the nodes in order while `visit` changes the graph. It skips those that are gone by their turn, and those
/// that were added. It does not look into bodies.
void for_each_surviving_node(const Graph& graph, FunctionRef<void(const Node&)> visit);

}  // namespace edgewise
