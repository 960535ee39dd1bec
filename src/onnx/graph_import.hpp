#pragma once

#include <map>
#include <string>

#include "ir/graph.hpp"
#include "onnx/model.hpp"
#include "onnx/proto.hpp"
#include "onnx/tensor_loader.hpp"

namespace edgewise {

struct ImportedGraph {
  Graph graph;
  std::map<std::string, int64_t> operator_counts;
};

/// Builds a model's main graph and its bodies. Fails once, with every obstacle.
ImportedGraph import_graph(GraphProto proto, int opset, TensorLoader& tensors, UnknownOperators unknown);

}  // namespace edgewise
