// protozero drops a nested message that stays empty, so those that may be empty are built as strings.

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/file_draft.hpp"
#include "onnx/proto.hpp"

namespace edgewise {
namespace {

using protozero::pbf_writer;

/// What precedes the `size` bytes of a field.
std::string field_header(uint32_t tag, size_t size) {
  std::string bytes;
  protozero::write_varint(std::back_inserter(bytes),
                          protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited));
  protozero::write_varint(std::back_inserter(bytes), size);
  return bytes;
}

void write_text(pbf_writer& message, uint32_t tag, const std::string& text) {
  if (!text.empty()) message.add_string(tag, text);
}

void write_entries(pbf_writer& message, uint32_t tag, const Entries& entries) {
  for (const auto& [key, value] : entries) {
    pbf_writer entry(message, tag);
    entry.add_string(EntryProto::kKey, key);
    entry.add_string(EntryProto::kValue, value);
  }
}

/// The elements of a tensor that was read, where they are not its `raw_data`.
std::string listed_elements(const TensorProto& tensor) {
  std::string bytes;
  protozero::pbf_reader message(tensor.encoded.data(), tensor.encoded.size());
  for (const char* start = message.data().data(); message.next(); start = message.data().data()) {
    const uint32_t tag = message.tag();
    message.skip();
    const bool is_narrow = tag >= TensorProto::kFloatData && tag <= TensorProto::kInt64Data;
    if (is_narrow || tag == TensorProto::kDoubleData || tag == TensorProto::kUint64Data) {
      bytes.append(start, message.data().data());
    }
  }
  return bytes;
}

/// All of a tensor but the bytes of its `raw_data`, which come last.
std::string encode_tensor_head(const TensorProto& tensor) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t dim : tensor.dims) {
    message.add_int64(TensorProto::kDims, dim);
  }
  message.add_int64(TensorProto::kDataType, tensor.data_type);
  write_text(message, TensorProto::kName, tensor.name);
  write_entries(message, TensorProto::kExternalData, tensor.external_data);
  if (tensor.is_external) message.add_int64(TensorProto::kDataLocation, 1);
  bytes += listed_elements(tensor);
  if (!tensor.raw_data.empty()) bytes += field_header(TensorProto::kRawData, tensor.raw_data.size());
  return bytes;
}

void write_tensor(pbf_writer& message, uint32_t tag, const TensorProto& tensor) {
  message.add_message(tag, encode_tensor(tensor));
}

void write_sparse_tensor(pbf_writer message, const SparseTensorProto& tensor) {
  write_tensor(message, SparseTensorProto::kValues, tensor.values);
  write_tensor(message, SparseTensorProto::kIndices, tensor.indices);
  for (const int64_t dim : tensor.dims) {
    message.add_int64(SparseTensorProto::kDims, dim);
  }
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

void write_attribute_value(pbf_writer& message, const AttributeProto& attribute) {
  using Kind = AttributeProto::Kind;
  if (attribute.kind == Kind::kFloat) message.add_float(AttributeProto::kF, attribute.f);
  if (attribute.kind == Kind::kInt) message.add_int64(AttributeProto::kI, attribute.i);
  if (attribute.kind == Kind::kString) message.add_string(AttributeProto::kS, attribute.s);
  for (const TensorProto& tensor : attribute.tensor) {
    write_tensor(message, attribute.kind == Kind::kTensor ? AttributeProto::kT : AttributeProto::kTensorList, tensor);
  }
  for (const SparseTensorProto& tensor : attribute.sparse_tensor) {
    write_sparse_tensor({message, AttributeProto::kSparse}, tensor);
  }
  for (const GraphProto& graph : attribute.graph) {
    write_graph({message, attribute.kind == Kind::kGraph ? AttributeProto::kG : AttributeProto::kGraphList}, graph);
  }
  if (!attribute.type.kinds.empty()) write_type({message, AttributeProto::kTypeValue}, attribute.type, 0);
  for (const float value : attribute.floats) {
    message.add_float(AttributeProto::kFloatList, value);
  }
  for (const int64_t value : attribute.ints) {
    message.add_int64(AttributeProto::kIntList, value);
  }
  for (const std::string& value : attribute.strings) {
    message.add_string(AttributeProto::kStringList, value);
  }
}

void write_attribute(pbf_writer message, const AttributeProto& attribute) {
  message.add_string(AttributeProto::kName, attribute.name);
  if (attribute.reference.empty()) write_attribute_value(message, attribute);
  write_text(message, AttributeProto::kRefAttrName, attribute.reference);
  message.add_int64(AttributeProto::kType, static_cast<int64_t>(attribute.kind));
}

std::string encode_node(const NodeProto& node) {
  std::string bytes;
  pbf_writer message(bytes);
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
  if (node.other_fields.empty()) write_text(message, NodeProto::kOverload, node.overload);
  for (const std::string_view field : node.other_fields) {
    bytes += field;
  }
  return bytes;
}

void write_before_initializers(pbf_writer& message, const GraphProto& graph) {
  for (const NodeProto& node : graph.nodes) {
    message.add_message(GraphProto::kNode, encode_node(node));
  }
  message.add_string(GraphProto::kName, graph.name);
}

void write_after_initializers(pbf_writer& message, const GraphProto& graph) {
  write_text(message, GraphProto::kDocString, graph.doc);
  for (const ValueInfoProto& input : graph.inputs) {
    write_value_info({message, GraphProto::kInput}, input);
  }
  for (const ValueInfoProto& output : graph.outputs) {
    write_value_info({message, GraphProto::kOutput}, output);
  }
  for (const ValueInfoProto& info : graph.value_info) {
    write_value_info({message, GraphProto::kValueInfo}, info);
  }
  for (const SparseTensorProto& tensor : graph.sparse_initializers) {
    write_sparse_tensor({message, GraphProto::kSparseInitializer}, tensor);
  }
}

void write_graph(pbf_writer message, const GraphProto& graph) {
  write_before_initializers(message, graph);
  for (const TensorProto& initializer : graph.initializers) {
    write_tensor(message, GraphProto::kInitializer, initializer);
  }
  write_after_initializers(message, graph);
}

std::vector<SharedBytes> encode_main_graph(const GraphProto& graph) {
  std::string before;
  pbf_writer first(before);
  write_before_initializers(first, graph);
  std::vector<SharedBytes> pieces = {SharedBytes::copy_of(before)};
  for (const TensorProto& initializer : graph.initializers) {
    const std::string head = encode_tensor_head(initializer);
    const size_t size = head.size() + initializer.raw_data.size();
    pieces.push_back(SharedBytes::copy_of(field_header(GraphProto::kInitializer, size) + head));
    pieces.push_back({std::as_bytes(std::span(initializer.raw_data)), initializer.owner});
  }
  std::string after;
  pbf_writer last(after);
  write_after_initializers(last, graph);
  pieces.push_back(SharedBytes::copy_of(after));
  return pieces;
}

std::string encode_before_graph(const ModelProto& model) {
  std::string bytes;
  pbf_writer message(bytes);
  message.add_int64(ModelProto::kIrVersion, model.ir_version);
  write_text(message, ModelProto::kProducerName, model.producer);
  write_text(message, ModelProto::kProducerVersion, model.producer_version);
  write_text(message, ModelProto::kDomain, model.domain);
  if (model.model_version != 0) message.add_int64(ModelProto::kModelVersion, model.model_version);
  write_text(message, ModelProto::kDocString, model.doc);
  return bytes;
}

void write_opsets(pbf_writer& message, uint32_t tag, const std::vector<OpsetProto>& opsets) {
  for (const OpsetProto& opset : opsets) {
    pbf_writer entry(message, tag);
    entry.add_string(OpsetProto::kDomain, opset.domain);
    entry.add_int64(OpsetProto::kVersion, opset.version);
  }
}

void write_function(pbf_writer message, const FunctionProto& function) {
  const auto write_names = [&](uint32_t tag, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      message.add_string(tag, name);
    }
  };
  message.add_string(FunctionProto::kName, function.name);
  write_names(FunctionProto::kInput, function.inputs);
  write_names(FunctionProto::kOutput, function.outputs);
  write_names(FunctionProto::kAttribute, function.attributes);
  for (const NodeProto& node : function.nodes) {
    message.add_message(FunctionProto::kNode, encode_node(node));
  }
  write_opsets(message, FunctionProto::kOpsetImport, function.opsets);
  message.add_string(FunctionProto::kDomain, function.domain);
  for (const AttributeProto& attribute : function.default_attributes) {
    write_attribute({message, FunctionProto::kDefaultAttribute}, attribute);
  }
  for (const ValueInfoProto& info : function.value_info) {
    write_value_info({message, FunctionProto::kValueInfo}, info);
  }
  write_text(message, FunctionProto::kOverload, function.overload);
}

std::string encode_after_graph(const ModelProto& model) {
  std::string bytes;
  pbf_writer message(bytes);
  write_opsets(message, ModelProto::kOpsetImport, model.opsets);
  write_entries(message, ModelProto::kMetadataProps, model.metadata_props);
  for (const FunctionProto& function : model.functions) {
    write_function({message, ModelProto::kFunction}, function);
  }
  return bytes;
}

}  // namespace

std::vector<SharedBytes> encode_model(const ModelProto& model) {
  std::vector<SharedBytes> pieces = encode_main_graph(model.graph.value());
  const std::string head = encode_before_graph(model) + field_header(ModelProto::kGraph, total_size(pieces));
  pieces.insert(pieces.begin(), SharedBytes::copy_of(head));
  pieces.push_back(SharedBytes::copy_of(encode_after_graph(model)));
  return pieces;
}

std::string encode_tensor(const TensorProto& tensor) { return encode_tensor_head(tensor).append(tensor.raw_data); }

std::string encode_as_read(const AttributeProto& attribute) {
  std::string bytes(attribute.encoded);
  protozero::pbf_reader fields(attribute.encoded.data(), attribute.encoded.size());
  const bool has_name = fields.next(AttributeProto::kName, protozero::pbf_wire_type::length_delimited);
  // Of a field that appears twice, the last counts.
  if (!has_name || fields.get_string() != attribute.name) {
    pbf_writer(bytes).add_string(AttributeProto::kName, attribute.name);
  }
  return field_header(NodeProto::kAttribute, bytes.size()) + bytes;
}

}  // namespace edgewise
