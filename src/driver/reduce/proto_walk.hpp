#pragma once

#include "base/function_ref.hpp"
#include "onnx/proto.hpp"

// Every message of a kind within a model, to be changed: in its graph, its functions, and the bodies of both.

namespace edgewise {

void for_each_node_proto(std::vector<NodeProto>& nodes, FunctionRef<void(NodeProto&)> visit);
void for_each_node_proto(ModelProto& model, FunctionRef<void(NodeProto&)> visit);
void for_each_graph_proto(ModelProto& model, FunctionRef<void(GraphProto&)> visit);
void for_each_attribute_proto(ModelProto& model, FunctionRef<void(AttributeProto&)> visit);
void for_each_tensor_proto(ModelProto& model, FunctionRef<void(TensorProto&)> visit);

}  // namespace edgewise
