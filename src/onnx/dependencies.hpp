#pragma once

#include <string>
#include <vector>

#include "onnx/proto.hpp"

namespace edgewise {

/// The names that a node's subgraphs, at any depth, read from outside the node: each once, in order of appearance.
std::vector<std::string> captured_names(const NodeProto& node);

/// Each node after those it reads from, and otherwise in the file's order. Fails on a cycle, naming its values.
std::vector<const NodeProto*> sort_nodes(const GraphProto& graph);

}  // namespace edgewise
