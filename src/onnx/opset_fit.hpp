#pragma once

#include "onnx/model.hpp"
#include "ops/exchange.hpp"

namespace edgewise {

/// What the operator makes of a node in `opset`. The bodies are not part of it.
NodeWriter write_node(const Node& node, int opset);

struct FittedGraph {
  std::optional<Graph> expanded;  // absent where the graph fits as it is
  int opset;
};

/// A copy in which every node can be written: those that are too new are expanded, in bodies too. If some cannot be,
/// the result is for the first later opset that works, or else an error that names them.
FittedGraph fit_to_opset(const Model& model, int opset, bool may_raise);

}  // namespace edgewise
