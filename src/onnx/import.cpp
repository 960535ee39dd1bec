#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/functions.hpp"
#include "onnx/graph_import.hpp"
#include "onnx/model.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

/// The model's own, and then those of its functions. The first for each domain counts.
std::vector<OpsetProto> all_opsets(const ModelProto& proto) {
  std::vector<OpsetProto> opsets = proto.opsets;
  for (const FunctionProto& function : proto.functions) {
    opsets.insert(opsets.end(), function.opsets.begin(), function.opsets.end());
  }
  return opsets;
}

/// The best guess for a file that does not say is the opset that was current when its format was.
int guess_opset(const ModelProto& proto) {
  const bool is_known = proto.ir_version > 0 && proto.ir_version < std::ssize(kNewestOpsetByIrVersion);
  return is_known ? kNewestOpsetByIrVersion.at(proto.ir_version) : kNewestOpset;
}

std::set<std::string> find_data_files(const GraphProto& main_graph, const std::string& path) {
  std::set<std::string> files;
  for_each_graph_proto(main_graph, [&](const GraphProto& graph) {
    for (const TensorProto& initializer : graph.initializers) {
      for (const auto& [key, value] : initializer.external_data) {
        if (key == "location") files.insert((std::filesystem::path(path).parent_path() / value).string());
      }
    }
  });
  return files;
}

std::set<std::string> find_implicit_axes(const GraphProto& main_graph) {
  std::set<std::string> results;
  for_each_graph_proto(main_graph, [&](const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) {
      if (node.op_type != "QuantizeLinear" && node.op_type != "DequantizeLinear") continue;
      if (std::ranges::count(node.attributes, "axis", &AttributeProto::name) > 0) continue;
      results.insert(node.outputs.begin(), node.outputs.end());
    }
  });
  return results;
}

ModelInfo read_info(const ModelProto& proto, const std::string& path) {
  const std::vector<OpsetProto> opsets = all_opsets(proto);
  ModelInfo info;
  info.opset = default_opset(opsets).value_or(guess_opset(proto));
  info.ir_version = proto.ir_version;
  info.producer = proto.producer;
  info.producer_version = proto.producer_version;
  info.graph_name = proto.graph->name;
  info.doc = proto.doc;
  info.graph_doc = proto.graph->doc;
  info.domain = proto.domain;
  info.model_version = proto.model_version;
  info.metadata_props = proto.metadata_props;
  for (const OpsetProto& opset : opsets) {
    if (!is_default_domain(opset.domain)) info.domain_versions.emplace(opset.domain, opset.version);
  }
  for (const ValueInfoProto& output : proto.graph->outputs) {
    info.declared_outputs.push_back({output.name, import_declared_type(output.type)});
  }
  info.data_files = find_data_files(*proto.graph, path);
  info.implicit_axes = find_implicit_axes(*proto.graph);
  return info;
}

}  // namespace

Model load_onnx(const std::string& path, UnknownOperators unknown) { return parse_onnx(map_file(path), path, unknown); }

Model parse_onnx(SharedBytes bytes, const std::string& path, UnknownOperators unknown) {
  try {
    ModelProto proto = decode_model(bytes.text());
    if (proto.graph->outputs.empty()) fail("the graph has no outputs; export the model again");
    inline_functions(proto);
    ModelInfo info = read_info(proto, path);
    TensorLoader tensors(std::move(bytes), path);
    ImportedGraph imported = import_graph(std::move(*proto.graph), info.opset, tensors, unknown);
    info.operator_counts = std::move(imported.operator_counts);
    return {std::move(imported.graph), std::move(info)};
  } catch (const Error& error) {
    throw error.within(fmt::format("'{}'", path));
  }
}

}  // namespace edgewise
