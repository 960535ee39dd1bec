#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "base/function_ref.hpp"
#include "onnx/proto.hpp"

namespace edgewise {

/// Calls `visit` for `graph` and then for every subgraph within it.
void for_each_graph_proto(const GraphProto& graph, FunctionRef<void(const GraphProto&)> visit);

/// Without those of its subgraphs.
std::unordered_set<std::string_view> names_defined_in(const GraphProto& graph);

/// The names that a node's subgraphs, at any depth, read from outside the node: each once, in order of appearance.
std::vector<std::string> captured_names(const NodeProto& node);

/// Its inputs, and then those.
std::vector<std::string> names_read_by(const NodeProto& node);

/// Each node after those it reads from, and otherwise in the file's order. Fails on a cycle, naming its values.
std::vector<const NodeProto*> sort_nodes(const GraphProto& graph);

}  // namespace edgewise
