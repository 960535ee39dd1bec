#pragma once

#include "ir/graph.hpp"

// What a node that has moved to another layout must keep to, for other tools to run it.

namespace edgewise {

/// Whether any opset can say the node.
bool has_onnx_form(const Node& node);

/// Whether ONNX says `moved` in the same opset as `node`, and in a form that runtimes take.
bool is_portable_move(const Node& node, const Node& moved);

}  // namespace edgewise
