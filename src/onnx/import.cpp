#include "base/error.hpp"
#include "base/file.hpp"
#include "onnx/graph_import.hpp"
#include "onnx/model.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

int find_opset(const ModelProto& proto) {
  for (const OpsetProto& opset : proto.opsets) {
    if (!is_default_domain(opset.domain)) continue;
    if (opset.version >= 1 && opset.version <= kNewestOpset) return static_cast<int>(opset.version);
    fail("it uses opset {}, but only 1 to {} are known; export it with one of those", opset.version, kNewestOpset);
  }
  // The best guess for a file that does not say is the opset that was current when its format was.
  const bool is_known = proto.ir_version > 0 && proto.ir_version < std::ssize(kNewestOpsetByIrVersion);
  return is_known ? kNewestOpsetByIrVersion.at(proto.ir_version) : kNewestOpset;
}

ModelInfo read_info(const ModelProto& proto) {
  ModelInfo info;
  info.opset = find_opset(proto);
  info.ir_version = proto.ir_version;
  info.producer = proto.producer;
  info.producer_version = proto.producer_version;
  info.graph_name = proto.graph->name;
  info.doc = proto.doc;
  info.graph_doc = proto.graph->doc;
  info.domain = proto.domain;
  info.model_version = proto.model_version;
  info.metadata_props = proto.metadata_props;
  for (const OpsetProto& opset : proto.opsets) {
    if (!is_default_domain(opset.domain)) info.domain_versions.emplace(opset.domain, opset.version);
  }
  for (const ValueInfoProto& output : proto.graph->outputs) {
    info.declared_outputs.push_back({output.name, import_declared_type(output.type)});
  }
  return info;
}

}  // namespace

Model load_onnx(const std::string& path, UnknownOperators unknown) { return parse_onnx(map_file(path), path, unknown); }

Model parse_onnx(SharedBytes bytes, const std::string& path, UnknownOperators /*unknown*/) {
  try {
    const ModelProto proto = decode_model(bytes.text());
    if (proto.graph->outputs.empty()) fail("the graph has no outputs; export the model again");
    ModelInfo info = read_info(proto);
    TensorLoader tensors(std::move(bytes), path);
    ImportedGraph imported = import_graph(*proto.graph, info.opset, tensors);
    info.operator_counts = std::move(imported.operator_counts);
    return {std::move(imported.graph), std::move(info)};
  } catch (const Error& error) {
    throw error.within(fmt::format("'{}'", path));
  }
}

}  // namespace edgewise
