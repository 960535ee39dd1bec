// protozero drops a nested message that stays empty, so those that may be empty are built as strings.

#include <limits>

#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "onnx/proto.hpp"

namespace edgewise {
namespace {

using protozero::pbf_writer;

constexpr size_t kMostBytes = std::numeric_limits<int32_t>::max();

void check_size(size_t size) {
  if (size <= kMostBytes) return;
  fail("the model takes {}, but one ONNX file holds at most 2 GB", format_bytes(static_cast<int64_t>(size)));
}

void write_text(pbf_writer& message, uint32_t tag, const std::string& text) {
  if (!text.empty()) message.add_string(tag, text);
}

void write_tensor(pbf_writer message, const TensorProto& tensor) {
  for (const int64_t dim : tensor.dims) {
    message.add_int64(TensorProto::kDims, dim);
  }
  message.add_int64(TensorProto::kDataType, tensor.data_type);
  write_text(message, TensorProto::kName, tensor.name);
  if (!tensor.raw_data.empty())
    message.add_bytes(TensorProto::kRawData, tensor.raw_data.data(), tensor.raw_data.size());
}

std::string encode_shape(const std::vector<DimensionProto>& shape) {
  std::string bytes;
  for (const DimensionProto& dimension : shape) {
    std::string dimension_bytes;
    pbf_writer message(dimension_bytes);
    if (dimension.value) message.add_int64(DimensionProto::kValue, *dimension.value);
    write_text(message, DimensionProto::kParam, dimension.param);
    pbf_writer(bytes).add_message(TypeProto::kDim, dimension_bytes);
  }
  return bytes;
}

void write_type(pbf_writer message, const TypeProto& type, size_t level) {
  pbf_writer content(message, type.kinds[level]);
  if (level + 1 < type.kinds.size()) return write_type({content, TypeProto::kElemType}, type, level + 1);
  content.add_int64(TypeProto::kElemType, type.elem_type);
  if (type.shape) content.add_message(TypeProto::kShape, encode_shape(*type.shape));
}

void write_value_info(pbf_writer message, const ValueInfoProto& info) {
  message.add_string(ValueInfoProto::kName, info.name);
  if (!info.type.kinds.empty()) write_type({message, ValueInfoProto::kType}, info.type, 0);
}

void write_graph(pbf_writer message, const GraphProto& graph);

void write_attribute(pbf_writer message, const AttributeProto& attribute) {
  using Kind = AttributeProto::Kind;
  message.add_string(AttributeProto::kName, attribute.name);
  if (attribute.kind == Kind::kFloat) message.add_float(AttributeProto::kF, attribute.f);
  if (attribute.kind == Kind::kInt) message.add_int64(AttributeProto::kI, attribute.i);
  if (attribute.kind == Kind::kString) message.add_string(AttributeProto::kS, attribute.s);
  if (attribute.kind == Kind::kTensor) write_tensor({message, AttributeProto::kT}, attribute.tensor.at(0));
  if (attribute.kind == Kind::kGraph) write_graph({message, AttributeProto::kG}, attribute.graph.at(0));
  for (const float value : attribute.floats) {
    message.add_float(AttributeProto::kFloatList, value);
  }
  for (const int64_t value : attribute.ints) {
    message.add_int64(AttributeProto::kIntList, value);
  }
  for (const std::string& value : attribute.strings) {
    message.add_string(AttributeProto::kStringList, value);
  }
  message.add_int64(AttributeProto::kType, static_cast<int64_t>(attribute.kind));
}

void write_node(pbf_writer message, const NodeProto& node) {
  for (const std::string& input : node.inputs) {
    message.add_string(NodeProto::kInput, input);
  }
  for (const std::string& output : node.outputs) {
    message.add_string(NodeProto::kOutput, output);
  }
  write_text(message, NodeProto::kName, node.name);
  message.add_string(NodeProto::kOpType, node.op_type);
  for (const AttributeProto& attribute : node.attributes) {
    write_attribute({message, NodeProto::kAttribute}, attribute);
  }
  write_text(message, NodeProto::kDomain, node.domain);
}

void write_graph(pbf_writer message, const GraphProto& graph) {
  for (const NodeProto& node : graph.nodes) {
    write_node({message, GraphProto::kNode}, node);
  }
  message.add_string(GraphProto::kName, graph.name);
  for (const TensorProto& initializer : graph.initializers) {
    write_tensor({message, GraphProto::kInitializer}, initializer);
  }
  write_text(message, GraphProto::kDocString, graph.doc);
  for (const ValueInfoProto& input : graph.inputs) {
    write_value_info({message, GraphProto::kInput}, input);
  }
  for (const ValueInfoProto& output : graph.outputs) {
    write_value_info({message, GraphProto::kOutput}, output);
  }
}

void write_model(pbf_writer message, const ModelProto& model) {
  message.add_int64(ModelProto::kIrVersion, model.ir_version);
  write_text(message, ModelProto::kProducerName, model.producer);
  write_text(message, ModelProto::kProducerVersion, model.producer_version);
  write_text(message, ModelProto::kDomain, model.domain);
  if (model.model_version != 0) message.add_int64(ModelProto::kModelVersion, model.model_version);
  write_text(message, ModelProto::kDocString, model.doc);
  write_graph({message, ModelProto::kGraph}, model.graph.value());
  for (const OpsetProto& opset : model.opsets) {
    pbf_writer entry(message, ModelProto::kOpsetImport);
    entry.add_string(OpsetProto::kDomain, opset.domain);
    entry.add_int64(OpsetProto::kVersion, opset.version);
  }
  for (const auto& [key, value] : model.metadata_props) {
    pbf_writer entry(message, ModelProto::kMetadataProps);
    entry.add_string(EntryProto::kKey, key);
    entry.add_string(EntryProto::kValue, value);
  }
}

}  // namespace

std::string encode_model(const ModelProto& model) {
  size_t weight_bytes = 0;
  for (const TensorProto& initializer : model.graph.value().initializers) {
    weight_bytes += initializer.raw_data.size();
  }
  check_size(weight_bytes);
  std::string bytes;
  bytes.reserve(weight_bytes + weight_bytes / 8);  // with room for the nodes, so that growing rarely copies the weights
  write_model(pbf_writer(bytes), model);
  check_size(bytes.size());
  return bytes;
}

}  // namespace edgewise
