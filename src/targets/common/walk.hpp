#pragma once

#include "ir/graph.hpp"

namespace edgewise {

/// Visits the nodes in order while `visit` changes the graph. It skips those that are gone by their turn, and those
/// that were added. It does not look into bodies. A patch frees the nodes that it leaves unused, so `visit` must not
/// touch its node once it has committed one.
void for_each_surviving_node(const Graph& graph, FunctionRef<void(const Node&)> visit);

}  // namespace edgewise
