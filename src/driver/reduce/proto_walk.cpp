#include "driver/reduce/proto_walk.hpp"

namespace edgewise {

void for_each_node_proto(std::vector<NodeProto>& nodes, FunctionRef<void(NodeProto&)> visit) {
  for (NodeProto& node : nodes) {
    visit(node);
    for (AttributeProto& attribute : node.attributes) {
      for (GraphProto& body : attribute.graph) {
        for_each_node_proto(body.nodes, visit);
      }
    }
  }
}

void for_each_node_proto(ModelProto& model, FunctionRef<void(NodeProto&)> visit) {
  for_each_node_proto(model.graph->nodes, visit);
  for (FunctionProto& function : model.functions) {
    for_each_node_proto(function.nodes, visit);
  }
}

void for_each_attribute_proto(ModelProto& model, FunctionRef<void(AttributeProto&)> visit) {
  const auto visit_all = [&](std::vector<AttributeProto>& attributes) {
    for (AttributeProto& attribute : attributes) {
      visit(attribute);
    }
  };
  for_each_node_proto(model, [&](NodeProto& node) { visit_all(node.attributes); });
  for (FunctionProto& function : model.functions) {
    visit_all(function.default_attributes);
  }
}

void for_each_graph_proto(ModelProto& model, FunctionRef<void(GraphProto&)> visit) {
  visit(*model.graph);
  for_each_attribute_proto(model, [&](AttributeProto& attribute) {
    for (GraphProto& body : attribute.graph) {
      visit(body);
    }
  });
}

void for_each_tensor_proto(ModelProto& model, FunctionRef<void(TensorProto&)> visit) {
  const auto visit_all = [&](std::vector<TensorProto>& dense, std::vector<SparseTensorProto>& sparse) {
    for (TensorProto& tensor : dense) {
      visit(tensor);
    }
    for (SparseTensorProto& tensor : sparse) {
      visit(tensor.values);
      visit(tensor.indices);
    }
  };
  for_each_graph_proto(model, [&](GraphProto& graph) { visit_all(graph.initializers, graph.sparse_initializers); });
  for_each_attribute_proto(model,
                           [&](AttributeProto& attribute) { visit_all(attribute.tensor, attribute.sparse_tensor); });
}

}  // namespace edgewise
