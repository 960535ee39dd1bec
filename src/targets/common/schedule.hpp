#pragma once

#include "engine/program.hpp"
#include "ir/graph.hpp"

namespace edgewise {

/// The program with one step for each node, in the graph's order.
Program schedule(const Graph& graph);

}  // namespace edgewise
