#include "onnx/opaque_import.hpp"

#include <set>

#include "base/error.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

void check_stored_inside(const TensorProto& tensor) {
  if (!tensor.is_external) return;
  fail(
      "it is not supported, and cannot be kept as it is, since it holds external data; save those tensors in the "
      "model");
}

void check_stored_inside(const NodeProto& node) {
  for (const AttributeProto& attribute : node.attributes) {
    for (const TensorProto& tensor : attribute.tensor) {
      check_stored_inside(tensor);
    }
  }
}

/// What a node's subgraphs need of the file around them.
struct Needs {
  std::set<std::string> names;
  std::set<std::string> domains;

  void add(const GraphProto& graph) {
    for (const std::string_view name : names_defined_in(graph)) {
      names.emplace(name);
    }
    for (const TensorProto& initializer : graph.initializers) {
      check_stored_inside(initializer);
    }
    for (const NodeProto& node : graph.nodes) {
      check_stored_inside(node);
      domains.insert(is_default_domain(node.domain) ? "" : node.domain);
    }
  }
};

}  // namespace

DeclaredTypes declared_types(const GraphProto& graph) {
  DeclaredTypes types;
  for (const std::vector<ValueInfoProto>* infos : {&graph.outputs, &graph.value_info}) {
    for (const ValueInfoProto& info : *infos) {
      if (!info.type.kinds.empty()) types.emplace(info.name, &info.type);
    }
  }
  return types;
}

ops::Opaque import_opaque(const NodeProto& node, const DeclaredTypes& types, int opset) {
  if (node.op_type.empty()) fail("it names no operator, so the file is damaged; export the model again");
  ops::Opaque opaque{qualified_name(node.domain, node.op_type), node.domain, node.op_type, node.name};
  opaque.own_inputs = node.inputs.size();
  for (const std::string& output : node.outputs) {
    const auto declared = types.find(output);
    const Type type = declared != types.end() ? import_declared_type(*declared->second) : Type();
    opaque.outputs.push_back(output.empty() ? std::nullopt : std::optional(type));
  }
  // A graph drops a node when its last result goes unread, and so needs one even of a node that gives nothing.
  if (opaque.outputs.empty()) opaque.outputs.emplace_back();

  check_stored_inside(node);
  Needs needs;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.encoded.empty() && !attribute.graph.empty()) {
      fail("it is not supported, and cannot be kept as it is, since its subgraph '{}' is in or calls a local function",
           attribute.name);
    }
    opaque.encoded_fields += encode_as_read(attribute);
    for (const GraphProto& graph : attribute.graph) {
      for_each_graph_proto(graph, [&](const GraphProto& part) { needs.add(part); });
    }
  }
  for (const std::string_view field : node.other_fields) {
    opaque.encoded_fields += field;
  }
  if (needs.domains.erase("") > 0 || is_default_domain(node.domain)) opaque.opset = opset;
  opaque.captured_names = captured_names(node);
  opaque.inner_names.assign(needs.names.begin(), needs.names.end());
  opaque.inner_domains.assign(needs.domains.begin(), needs.domains.end());
  return opaque;
}

}  // namespace edgewise
