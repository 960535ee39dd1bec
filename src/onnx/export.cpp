#include <algorithm>
#include <filesystem>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/file_draft.hpp"
#include "base/text.hpp"
#include "onnx/graph_export.hpp"
#include "onnx/model.hpp"
#include "onnx/opset_fit.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

/// Protobuf reads no longer message.
constexpr size_t kMostFileBytes = std::numeric_limits<int32_t>::max();

void check_port_names(const Graph& graph) {
  for (const std::vector<Port>& ports : {graph.input_ports(), graph.output_ports()}) {
    for (const Port& port : ports) {
      if (port.name.empty()) fail("ONNX needs a name for every input and output");
    }
  }
}

int64_t needed_ir_version(const Graph& graph, int opset) {
  int64_t version = ir_version_for(opset);
  const auto admit = [&](const std::vector<Value*>& values) {
    for (const Value* value : values) {
      if (value != nullptr) version = std::max(version, ir_version_for(value->dtype()));
    }
  };
  admit(graph.inputs());
  admit(graph.outputs());
  for_each_node(graph, [&](const Node& node) {
    admit(node.inputs());
    admit(node.outputs());
  });
  return version;
}

std::vector<OpsetProto> export_opsets(const ModelInfo& info, int opset, const std::set<std::string>& domains) {
  std::vector<OpsetProto> opsets = {{"", opset}};
  for (const std::string& domain : domains) {
    const auto imported = info.domain_versions.find(domain);
    opsets.push_back({domain, imported != info.domain_versions.end() ? imported->second : 1});
  }
  return opsets;
}

ModelProto export_info(const ModelInfo& info) {
  ModelProto proto;
  proto.producer = info.producer.empty() ? "edgewise" : info.producer;
  proto.producer_version = info.producer_version;
  proto.domain = info.domain;
  proto.model_version = info.model_version;
  proto.doc = info.doc;
  proto.metadata_props = info.metadata_props;
  return proto;
}

/// A model as messages, with the graph that those borrow from.
struct Messages {
  FittedGraph fitted;
  ModelProto proto;
  std::map<std::string, int64_t> operator_counts;
};

Messages to_messages(const Model& model, std::optional<int> opset) {
  if (opset && (*opset < kOldestWrittenOpset || *opset > kNewestOpset)) {
    fail_usage("cannot write opset {}; choose one from {} to {}", *opset, kOldestWrittenOpset, kNewestOpset);
  }
  check_port_names(model.graph);
  const int wanted = opset.value_or(std::clamp(model.info.opset, kOldestWrittenOpset, kNewestOpset));
  FittedGraph fitted = fit_to_opset(model, wanted, !opset);
  const Graph& graph = fitted.expanded ? *fitted.expanded : model.graph;
  ExportedGraph exported = export_graph(graph, model.info, fitted.opset);

  ModelProto proto = export_info(model.info);
  proto.ir_version = needed_ir_version(graph, fitted.opset);
  proto.graph = std::move(exported.proto);
  proto.opsets = export_opsets(model.info, fitted.opset, exported.domains);
  return {std::move(fitted), std::move(proto), std::move(exported.operator_counts)};
}

void check_fits_one_file(std::span<const SharedBytes> pieces) {
  const size_t size = total_size(pieces);
  if (size <= kMostFileBytes) return;
  fail("the model takes {}, but one ONNX file holds at most 2 GB", format_bytes(static_cast<int64_t>(size)));
}

/// Takes the bytes out of the larger initializers, and returns the file that holds them instead.
std::vector<SharedBytes> move_weights_out(GraphProto& graph, const std::string& location) {
  constexpr int64_t kLeastMovedBytes = 1024;  // smaller ones may be shapes, which inference must be able to read
  constexpr int64_t kPageBytes = 4096;        // so that a runtime can map each tensor
  const SharedBytes zeros = SharedBytes::copy_of(std::string(kPageBytes, '\0'));
  std::vector<SharedBytes> pieces;
  int64_t end = 0;
  for (TensorProto& tensor : graph.initializers) {
    const int64_t length = std::ssize(tensor.raw_data);
    if (length < kLeastMovedBytes) continue;
    const int64_t offset = round_up(end, kPageBytes);
    pieces.push_back({zeros.bytes.first(offset - end), zeros.owner});
    pieces.push_back({std::as_bytes(std::span(tensor.raw_data)), tensor.owner});
    end = offset + length;
    tensor.raw_data = {};
    tensor.is_external = true;
    tensor.external_data = {
        {"location", location}, {"offset", std::to_string(offset)}, {"length", std::to_string(length)}};
  }
  return pieces;
}

void check_not_source_data(const ModelInfo& info, const std::string& path) {
  for (const std::string& data_file : info.data_files) {
    std::error_code missing;
    if (!std::filesystem::equivalent(data_file, path, missing)) continue;
    fail_usage("writing '{}' would destroy the weights of the model that was read; choose another output", path);
  }
}

}  // namespace

ExportedModel export_onnx(const Model& model, std::optional<int> opset) {
  Messages messages = to_messages(model, opset);
  const std::vector<SharedBytes> pieces = encode_model(messages.proto);
  check_fits_one_file(pieces);
  return {joined_pieces(pieces), messages.fitted.opset, std::move(messages.operator_counts)};
}

SavedModel save_onnx(const Model& model, const std::string& path, std::optional<int> opset) {
  check_not_source_data(model.info, path);
  Messages messages = to_messages(model, opset);
  SavedModel saved = save_proto(std::move(messages.proto), path, model.info);
  saved.opset = messages.fitted.opset;
  saved.operator_counts = std::move(messages.operator_counts);
  return saved;
}

SavedModel save_proto(ModelProto proto, const std::string& path, const ModelInfo& source) {
  SavedModel saved;
  std::vector<SharedBytes> pieces = encode_model(proto);
  std::vector<SharedBytes> data;
  std::optional<FileDraft> data_file;
  if (total_size(pieces) > kMostFileBytes) {
    if (is_stream_file(path)) fail_usage("a model over 2 GB takes two files, so '{}' must be a file", path);
    saved.data_path = path + ".data";
    check_not_source_data(source, *saved.data_path);
    data = move_weights_out(*proto.graph, std::filesystem::path(*saved.data_path).filename().string());
    pieces = encode_model(proto);
    check_fits_one_file(pieces);
    data_file.emplace(*saved.data_path, data);
  }
  // Both are complete before either takes the place of an old one.
  FileDraft model_file(path, pieces);
  if (data_file) data_file->commit();
  model_file.commit();
  saved.file_bytes = static_cast<int64_t>(total_size(pieces) + total_size(data));
  return saved;
}

}  // namespace edgewise
