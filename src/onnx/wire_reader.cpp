// Each switch is on the tag and the wire type together, so a field of an unexpected type is skipped as unknown.

#include <bit>

#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"
#include "base/file_kind.hpp"
#include "base/text.hpp"
#include "onnx/proto.hpp"

namespace edgewise {
namespace {

static_assert(std::endian::native == std::endian::little, "weights are used in place, and ONNX's are little-endian");

using protozero::pbf_reader;
using protozero::pbf_wire_type;

/// Everything that walks subgraphs or types recurses, so this bounds the stack.
constexpr size_t kMostDepth = 64;

/// Each takes hundreds of bytes in memory, and as few as two in the file.
constexpr int64_t kMostNodes = 1'000'000;
constexpr int64_t kMostOtherParts = 5'000'000;

/// Counts the large messages of one model, in all its graphs and functions.
class Tally {
 public:
  NodeProto& add(std::vector<NodeProto>& nodes) {
    if (++nodes_ > kMostNodes) fail("it has more than {} nodes, which is the limit", with_commas(kMostNodes));
    return nodes.emplace_back();
  }

  template <class Proto>
  Proto& add(std::vector<Proto>& parts) {
    if (++other_parts_ > kMostOtherParts) {
      fail("it has more than {} attributes, tensors and declarations, which is the limit",
           with_commas(kMostOtherParts));
    }
    return parts.emplace_back();
  }

 private:
  int64_t nodes_ = 0;
  int64_t other_parts_ = 0;
};

constexpr uint32_t varint(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::varint); }
constexpr uint32_t fixed32(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::fixed32); }
constexpr uint32_t fixed64(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::fixed64); }
constexpr uint32_t sized(uint32_t tag) { return protozero::tag_and_type(tag, pbf_wire_type::length_delimited); }

/// The bytes of the current field, without their length if they have one.
std::string_view read_run(pbf_reader& field) {
  if (field.has_wire_type(pbf_wire_type::length_delimited)) {
    const protozero::data_view view = field.get_view();
    return {view.data(), view.size()};
  }
  const char* begin = field.data().data();
  field.skip();
  return {begin, field.data().data()};
}

void append_integers(std::string_view run, std::vector<int64_t>& integers) {
  const char* end = run.data() + run.size();
  for (const char* next = run.data(); next != end;) {
    integers.push_back(static_cast<int64_t>(protozero::decode_varint(&next, end)));
  }
}

void append_floats(pbf_reader& field, std::vector<float>& floats) {
  if (field.has_wire_type(pbf_wire_type::fixed32)) return floats.push_back(field.get_float());
  for (const float value : field.get_packed_float()) {
    floats.push_back(value);
  }
}

/// Protobuf merges a message that appears twice.
template <class Proto>
Proto& sole(std::vector<Proto>& one_or_none) {
  return one_or_none.empty() ? one_or_none.emplace_back() : one_or_none.front();
}

void read_entry(pbf_reader message, Entries& entries) {
  auto& [key, value] = entries.emplace_back();
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(EntryProto::kKey):
        key = message.get_string();
        break;
      case sized(EntryProto::kValue):
        value = message.get_string();
        break;
      default:
        message.skip();
    }
  }
}

void read_tensor(pbf_reader message, TensorProto& tensor) {
  tensor.encoded = {message.data().data(), message.data().size()};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(TensorProto::kName):
        tensor.name = message.get_string();
        break;
      case varint(TensorProto::kDataType):
        tensor.data_type = message.get_int32();
        break;
      case varint(TensorProto::kDims):
      case sized(TensorProto::kDims):
        append_integers(read_run(message), tensor.dims);
        break;
      case sized(TensorProto::kRawData):
        tensor.raw_data = read_run(message);
        break;
      case fixed32(TensorProto::kFloatData):
      case sized(TensorProto::kFloatData):
        tensor.float_data.push_back(read_run(message));
        break;
      case fixed64(TensorProto::kDoubleData):
      case sized(TensorProto::kDoubleData):
        tensor.double_data.push_back(read_run(message));
        break;
      case varint(TensorProto::kInt32Data):
      case sized(TensorProto::kInt32Data):
      case varint(TensorProto::kInt64Data):
      case sized(TensorProto::kInt64Data):
      case varint(TensorProto::kUint64Data):
      case sized(TensorProto::kUint64Data):
        tensor.integer_data.push_back(read_run(message));
        break;
      case sized(TensorProto::kExternalData):
        read_entry(message.get_message(), tensor.external_data);
        break;
      case varint(TensorProto::kDataLocation):
        tensor.is_external = message.get_int32() != 0;
        break;
      case sized(TensorProto::kSegment):
        tensor.is_segment = !message.get_view().empty();
        break;
      default:
        message.skip();
    }
  }
}

void read_sparse_tensor(pbf_reader message, SparseTensorProto& tensor) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(SparseTensorProto::kValues):
        read_tensor(message.get_message(), tensor.values);
        break;
      case sized(SparseTensorProto::kIndices):
        read_tensor(message.get_message(), tensor.indices);
        break;
      case varint(SparseTensorProto::kDims):
      case sized(SparseTensorProto::kDims):
        append_integers(read_run(message), tensor.dims);
        break;
      default:
        message.skip();
    }
  }
}

DimensionProto read_dimension(pbf_reader message) {
  DimensionProto dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(DimensionProto::kValue):
        dimension = {message.get_int64(), ""};
        break;
      case sized(DimensionProto::kParam):
        dimension = {std::nullopt, message.get_string()};
        break;
      default:
        message.skip();
    }
  }
  return dimension;
}

void read_shape(pbf_reader message, std::vector<DimensionProto>& shape) {
  while (message.next(TypeProto::kDim, pbf_wire_type::length_delimited)) {
    shape.push_back(read_dimension(message.get_message()));
  }
}

void read_type(pbf_reader message, TypeProto& type);

/// The message of one kind of type: a tensor's elements and shape, or the type that a container holds.
void read_type_content(pbf_reader message, TypeProto& type) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(TypeProto::kElemType):
        type.elem_type = message.get_int32();
        break;
      case sized(TypeProto::kElemType):
        read_type(message.get_message(), type);
        break;
      case sized(TypeProto::kShape):
        read_shape(message.get_message(), type.shape.emplace());
        break;
      default:
        message.skip();
    }
  }
}

void read_type(pbf_reader message, TypeProto& type) {
  if (type.kinds.size() > kMostDepth) fail("a type is nested more than {} deep", kMostDepth);
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(TypeProto::kTensor):
      case sized(TypeProto::kSequence):
      case sized(TypeProto::kOptional):
        type.kinds.push_back(static_cast<TypeProto::Kind>(message.tag()));
        read_type_content(message.get_message(), type);
        break;
      case sized(TypeProto::kMap):
      case sized(TypeProto::kOpaque):
      case sized(TypeProto::kSparseTensor):
        type.kinds.push_back(static_cast<TypeProto::Kind>(message.tag()));
        [[fallthrough]];
      default:
        message.skip();
    }
  }
}

void read_value_info(pbf_reader message, ValueInfoProto& info) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(ValueInfoProto::kName):
        info.name = message.get_string();
        break;
      case sized(ValueInfoProto::kType):
        read_type(message.get_message(), info.type);
        break;
      default:
        message.skip();
    }
  }
}

void read_graph(pbf_reader message, GraphProto& graph, Tally& tally, size_t depth);

/// Reads the current field if it holds an attribute's value, and returns its kind.
std::optional<AttributeProto::Kind> read_attribute_value(pbf_reader& field, AttributeProto& attribute, Tally& tally,
                                                         size_t depth) {
  using Kind = AttributeProto::Kind;
  switch (field.tag_and_type()) {
    case fixed32(AttributeProto::kF):
      attribute.f = field.get_float();
      return Kind::kFloat;
    case varint(AttributeProto::kI):
      attribute.i = field.get_int64();
      return Kind::kInt;
    case sized(AttributeProto::kS):
      attribute.s = field.get_string();
      return Kind::kString;
    case sized(AttributeProto::kT):
      read_tensor(field.get_message(), sole(attribute.tensor));
      return Kind::kTensor;
    case sized(AttributeProto::kG):
      read_graph(field.get_message(), sole(attribute.graph), tally, depth + 1);
      return Kind::kGraph;
    case sized(AttributeProto::kTensorList):
      read_tensor(field.get_message(), tally.add(attribute.tensor));
      return std::nullopt;
    case sized(AttributeProto::kGraphList):
      read_graph(field.get_message(), tally.add(attribute.graph), tally, depth + 1);
      return std::nullopt;
    case sized(AttributeProto::kTypeValue):
      read_type(field.get_message(), attribute.type);
      return Kind::kTypeProto;
    case fixed32(AttributeProto::kFloatList):
    case sized(AttributeProto::kFloatList):
      append_floats(field, attribute.floats);
      return Kind::kFloats;
    case varint(AttributeProto::kIntList):
    case sized(AttributeProto::kIntList):
      append_integers(read_run(field), attribute.ints);
      return Kind::kInts;
    case sized(AttributeProto::kStringList):
      attribute.strings.push_back(field.get_string());
      return Kind::kStrings;
    case sized(AttributeProto::kSparse):
      read_sparse_tensor(field.get_message(), sole(attribute.sparse_tensor));
      return Kind::kSparseTensor;
    default:
      field.skip();
      return std::nullopt;
  }
}

void read_attribute(pbf_reader message, AttributeProto& attribute, Tally& tally, size_t depth) {
  using Kind = AttributeProto::Kind;
  Kind seen = Kind::kUndefined;  // the oldest files do not declare it
  attribute.encoded = {message.data().data(), message.data().size()};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(AttributeProto::kName):
        attribute.name = message.get_string();
        break;
      case varint(AttributeProto::kType):
        attribute.kind = static_cast<Kind>(message.get_int32());
        break;
      case sized(AttributeProto::kRefAttrName):
        attribute.reference = message.get_string();
        break;
      default:
        seen = read_attribute_value(message, attribute, tally, depth).value_or(seen);
    }
  }
  if (attribute.kind == Kind::kUndefined) attribute.kind = seen;
}

void read_node(pbf_reader message, NodeProto& node, Tally& tally, size_t depth) {
  for (const char* start = message.data().data(); message.next(); start = message.data().data()) {
    switch (message.tag_and_type()) {
      case sized(NodeProto::kInput):
        node.inputs.push_back(message.get_string());
        break;
      case sized(NodeProto::kOutput):
        node.outputs.push_back(message.get_string());
        break;
      case sized(NodeProto::kName):
        node.name = message.get_string();
        break;
      case sized(NodeProto::kOpType):
        node.op_type = message.get_string();
        break;
      case sized(NodeProto::kDomain):
        node.domain = message.get_string();
        break;
      case sized(NodeProto::kAttribute):
        read_attribute(message.get_message(), tally.add(node.attributes), tally, depth);
        break;
      case sized(NodeProto::kOverload):
        node.overload = message.get_string();
        node.other_fields.emplace_back(start, message.data().data());
        break;
      default:
        message.skip();
        node.other_fields.emplace_back(start, message.data().data());
    }
  }
}

void read_graph(pbf_reader message, GraphProto& graph, Tally& tally, size_t depth) {
  if (depth > kMostDepth) fail("subgraphs are nested more than {} deep", kMostDepth);
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(GraphProto::kNode):
        read_node(message.get_message(), tally.add(graph.nodes), tally, depth);
        break;
      case sized(GraphProto::kName):
        graph.name = message.get_string();
        break;
      case sized(GraphProto::kDocString):
        graph.doc = message.get_string();
        break;
      case sized(GraphProto::kInitializer):
        read_tensor(message.get_message(), tally.add(graph.initializers));
        break;
      case sized(GraphProto::kSparseInitializer):
        read_sparse_tensor(message.get_message(), tally.add(graph.sparse_initializers));
        break;
      case sized(GraphProto::kInput):
        read_value_info(message.get_message(), tally.add(graph.inputs));
        break;
      case sized(GraphProto::kOutput):
        read_value_info(message.get_message(), tally.add(graph.outputs));
        break;
      case sized(GraphProto::kValueInfo):
        read_value_info(message.get_message(), tally.add(graph.value_info));
        break;
      default:
        message.skip();
    }
  }
}

void read_opset(pbf_reader message, OpsetProto& opset) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(OpsetProto::kDomain):
        opset.domain = message.get_string();
        break;
      case varint(OpsetProto::kVersion):
        opset.version = message.get_int64();
        break;
      default:
        message.skip();
    }
  }
}

void read_function(pbf_reader message, FunctionProto& function, Tally& tally) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized(FunctionProto::kName):
        function.name = message.get_string();
        break;
      case sized(FunctionProto::kDomain):
        function.domain = message.get_string();
        break;
      case sized(FunctionProto::kOverload):
        function.overload = message.get_string();
        break;
      case sized(FunctionProto::kInput):
        function.inputs.push_back(message.get_string());
        break;
      case sized(FunctionProto::kOutput):
        function.outputs.push_back(message.get_string());
        break;
      case sized(FunctionProto::kDefaultAttribute):
        read_attribute(message.get_message(), tally.add(function.default_attributes), tally, 0);
        break;
      case sized(FunctionProto::kAttribute):
        function.attributes.push_back(message.get_string());
        break;
      case sized(FunctionProto::kNode):
        read_node(message.get_message(), tally.add(function.nodes), tally, 0);
        break;
      case sized(FunctionProto::kOpsetImport):
        read_opset(message.get_message(), function.opsets.emplace_back());
        break;
      case sized(FunctionProto::kValueInfo):
        read_value_info(message.get_message(), tally.add(function.value_info));
        break;
      default:
        message.skip();
    }
  }
}

void read_model(pbf_reader message, ModelProto& model) {
  Tally tally;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(ModelProto::kIrVersion):
        model.ir_version = message.get_int64();
        break;
      case sized(ModelProto::kProducerName):
        model.producer = message.get_string();
        break;
      case sized(ModelProto::kProducerVersion):
        model.producer_version = message.get_string();
        break;
      case sized(ModelProto::kDomain):
        model.domain = message.get_string();
        break;
      case varint(ModelProto::kModelVersion):
        model.model_version = message.get_int64();
        break;
      case sized(ModelProto::kDocString):
        model.doc = message.get_string();
        break;
      case sized(ModelProto::kGraph):
        read_graph(message.get_message(), model.graph ? *model.graph : model.graph.emplace(), tally, 0);
        break;
      case sized(ModelProto::kOpsetImport):
        read_opset(message.get_message(), model.opsets.emplace_back());
        break;
      case sized(ModelProto::kMetadataProps):
        read_entry(message.get_message(), model.metadata_props);
        break;
      case sized(ModelProto::kFunction):
        read_function(message.get_message(), tally.add(model.functions), tally);
        break;
      default:
        message.skip();
    }
  }
}

}  // namespace

ModelProto decode_model(std::string_view bytes) {
  if (const auto kind = identify_other_file(bytes)) fail("not an ONNX model: it is {}", *kind);
  ModelProto model;
  try {
    read_model(pbf_reader(bytes.data(), bytes.size()), model);
  } catch (const protozero::exception&) {
    // Writers put the IR version first, so having one shows that the file began as a model.
    if (model.ir_version == 0) fail("not an ONNX model: its bytes are no protobuf message; export the model to ONNX");
    fail("the ONNX model is truncated or damaged; copy or export it again");
  }
  if (!model.graph) fail("not an ONNX model, or a truncated one: it holds no graph; copy or export it again");
  return model;
}

TensorProto decode_tensor(std::string_view bytes) {
  TensorProto tensor;
  try {
    read_tensor(pbf_reader(bytes.data(), bytes.size()), tensor);
  } catch (const protozero::exception& error) {
    fail("this ONNX tensor is cut short or damaged ({})", error.what());
  }
  return tensor;
}

std::vector<int64_t> decode_integers(const Runs& runs) {
  std::vector<int64_t> integers;
  try {
    for (const std::string_view run : runs) {
      append_integers(run, integers);
    }
  } catch (const protozero::exception&) {
    fail("its integers are damaged");
  }
  return integers;
}

}  // namespace edgewise
