#pragma once

#include "ir/graph.hpp"
#include "ops/exchange.hpp"

namespace edgewise {

/// What the operator makes of a node in `opset`. The bodies are not part of it.
NodeWriter write_node(const Node& node, int opset);

struct FittedGraph {
  Graph graph;
  int opset;
};

/// A copy in which every node can be written: those that are too new are expanded, in bodies too. If some cannot be,
/// the result is for the first later opset that works, or else an error that names them.
FittedGraph fit_to_opset(const Graph& graph, int opset, bool may_raise);

}  // namespace edgewise
