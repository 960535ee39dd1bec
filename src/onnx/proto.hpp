#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.hpp"

// ONNX's messages as plain structs, with the field numbers of onnx.proto. Nothing in them has been validated, and their
// views borrow from the file.

namespace edgewise {

struct EntryProto {
  enum Tag : uint32_t { kKey = 1, kValue = 2 };
};
using Entries = std::vector<std::pair<std::string, std::string>>;

/// The still encoded elements of a repeated field: one run if it is packed, and one for each element if it is not.
using Runs = std::vector<std::string_view>;

struct TensorProto {
  enum Tag : uint32_t {
    kDims = 1,
    kDataType = 2,
    kSegment = 3,
    kFloatData = 4,
    kInt32Data = 5,
    kInt64Data = 7,
    kName = 8,
    kRawData = 9,
    kDoubleData = 10,
    kUint64Data = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };

  std::string name;
  int64_t data_type = 0;
  std::vector<int64_t> dims;
  std::string_view raw_data;
  Runs float_data;
  Runs double_data;
  Runs integer_data;  // from whichever of int32_data, int64_data and uint64_data is there
  Entries external_data;
  bool is_external = false;
  bool is_segment = false;
  std::shared_ptr<const void> owner;  // of `raw_data`, in a tensor that is being written
  std::string_view encoded;           // the whole message, if it was read
};

struct SparseTensorProto {
  enum Tag : uint32_t { kValues = 1, kIndices = 2, kDims = 3 };

  TensorProto values;
  TensorProto indices;
  std::vector<int64_t> dims;
};

struct DimensionProto {
  enum Tag : uint32_t { kValue = 1, kParam = 2 };

  std::optional<int64_t> value;
  std::string param;
};

/// Flattened, as each kind of type wraps at most one other.
struct TypeProto {
  enum Kind : uint32_t { kTensor = 1, kSequence = 4, kMap = 5, kOpaque = 7, kSparseTensor = 8, kOptional = 9 };
  enum Tag : uint32_t { kElemType = 1, kShape = 2, kDim = 1 };  // within a kind, and within a shape

  std::vector<Kind> kinds;  // outermost first
  int64_t elem_type = 0;
  std::optional<std::vector<DimensionProto>> shape;
};

struct ValueInfoProto {
  enum Tag : uint32_t { kName = 1, kType = 2 };

  std::string name;
  TypeProto type;
};

struct GraphProto;

struct AttributeProto {
  enum Tag : uint32_t {
    kName = 1,
    kF = 2,
    kI = 3,
    kS = 4,
    kT = 5,
    kG = 6,
    kFloatList = 7,
    kIntList = 8,
    kStringList = 9,
    kTensorList = 10,
    kGraphList = 11,
    kTypeValue = 14,
    kType = 20,
    kRefAttrName = 21,
    kSparse = 22,
  };
  enum class Kind : int64_t {
    kUndefined = 0,
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kTensor = 4,
    kGraph = 5,
    kFloats = 6,
    kInts = 7,
    kStrings = 8,
    kSparseTensor = 11,
    kTypeProto = 13,
  };

  std::string name;
  Kind kind = Kind::kUndefined;
  float f = 0;
  int64_t i = 0;
  std::string s;
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::vector<std::string> strings;
  std::vector<TensorProto> tensor;  // these three hold one or none, unless the kind is a list
  std::vector<SparseTensorProto> sparse_tensor;
  std::vector<GraphProto> graph;
  TypeProto type;
  std::string reference;     // to an attribute of the function that holds the node
  std::string_view encoded;  // the whole message, as it was read
};

struct NodeProto {
  enum Tag : uint32_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8 };

  std::string name;
  std::string op_type;
  std::string domain;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;
  std::string overload;
  Runs other_fields;  // with their tags: those that no member above holds, and the overload

  /// No field of the message. It is set for a node that is not in the model's opset, as one from a function may be.
  std::optional<int> opset;
};

struct GraphProto {
  enum Tag : uint32_t {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kDocString = 10,
    kInput = 11,
    kOutput = 12,
    kValueInfo = 13,
    kSparseInitializer = 15,
  };

  std::string name;
  std::string doc;
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<SparseTensorProto> sparse_initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_info;
};

struct OpsetProto {
  enum Tag : uint32_t { kDomain = 1, kVersion = 2 };

  std::string domain;
  int64_t version = 0;
};

struct FunctionProto {
  enum Tag : uint32_t {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kAttribute = 6,
    kNode = 7,
    kOpsetImport = 9,
    kDomain = 10,
    kDefaultAttribute = 11,
    kValueInfo = 12,
    kOverload = 13,
  };

  std::string name;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> attributes;  // those without a default
  std::vector<AttributeProto> default_attributes;
  std::vector<NodeProto> nodes;
  std::vector<OpsetProto> opsets;
  std::vector<ValueInfoProto> value_info;
};

struct ModelProto {
  enum Tag : uint32_t {
    kIrVersion = 1,
    kProducerName = 2,
    kProducerVersion = 3,
    kDomain = 4,
    kModelVersion = 5,
    kDocString = 6,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadataProps = 14,
    kFunction = 25,
  };

  int64_t ir_version = 0;
  std::string producer;
  std::string producer_version;
  std::string domain;
  int64_t model_version = 0;
  std::string doc;
  std::optional<GraphProto> graph;
  std::vector<OpsetProto> opsets;
  Entries metadata_props;
  std::vector<FunctionProto> functions;
};

/// Fails, saying what the bytes are instead, unless they are a model with a graph.
ModelProto decode_model(std::string_view bytes);

TensorProto decode_tensor(std::string_view bytes);

std::vector<int64_t> decode_integers(const Runs& runs);

/// The file, in pieces that share the bytes of the main graph's initializers.
std::vector<SharedBytes> encode_model(const ModelProto& model);

std::string encode_tensor(const TensorProto& tensor);

/// An attribute that was read, as a field of a node again. It may have been given another name since.
std::string encode_as_read(const AttributeProto& attribute);

}  // namespace edgewise
