#pragma once

#include <map>
#include <set>
#include <string>

#include "onnx/model.hpp"
#include "onnx/proto.hpp"

namespace edgewise {

struct ExportedGraph {
  GraphProto proto;
  std::map<std::string, int64_t> operator_counts;
  std::set<std::string> domains;  // other than ONNX's own
};

/// A main graph with its bodies, of which every node can be written in `opset`. The result borrows from `graph`.
ExportedGraph export_graph(const Graph& graph, const ModelInfo& info, int opset);

}  // namespace edgewise
