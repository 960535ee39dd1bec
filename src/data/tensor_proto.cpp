#include "data/tensor_proto.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "data/other_data.hpp"
#include "tensor/packed.hpp"

namespace edgewise {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;
using protozero::tag_and_type;

constexpr auto kVarint = protozero::pbf_wire_type::varint;
constexpr auto kDelimited = protozero::pbf_wire_type::length_delimited;

enum Field : uint32_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
};

/// SequenceProto and OptionalProto number their fields alike.
enum ContainerField : uint32_t { kContainerName = 1, kContentKind = 2, kTensorContent = 3, kSequenceContent = 5 };

enum ContentKind : int32_t { kUndefinedKind = 0, kTensorKind = 1, kSequenceKind = 3 };

struct Fields {
  std::string name;
  int64_t type_code = 0;
  Extents extents;
  std::optional<SharedBytes> raw;
  std::string floats;  // the bytes of float_data or double_data
  std::vector<int64_t> integers;
};

SharedBytes view_of(pbf_reader& message, const SharedBytes& contents) {
  const protozero::data_view view = message.get_view();
  return {std::as_bytes(std::span(view.data(), view.size())), contents.owner};
}

void append_packed(pbf_reader& message, std::vector<int64_t>& values) {
  for (const int64_t value : message.get_packed_int64()) {
    values.push_back(value);
  }
}

template <class Bits>
void append_bytes(Bits bits, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}

void read_field(pbf_reader& message, const SharedBytes& contents, Fields& fields) {
  switch (message.tag_and_type()) {
    case tag_and_type(kDims, kVarint):
      return fields.extents.push_back(message.get_int64());
    case tag_and_type(kDims, kDelimited):
      return append_packed(message, fields.extents);
    case tag_and_type(kDataType, kVarint):
      fields.type_code = message.get_int64();
      return;
    case tag_and_type(kName, kDelimited):
      fields.name = message.get_string();
      return;
    case tag_and_type(kRawData, kDelimited):
      fields.raw = view_of(message, contents);
      return;
    case tag_and_type(kFloatData, kDelimited):
    case tag_and_type(kDoubleData, kDelimited):
      fields.floats += message.get_string();
      return;
    case tag_and_type(kFloatData, protozero::pbf_wire_type::fixed32):
      return append_bytes(message.get_fixed32(), fields.floats);
    case tag_and_type(kDoubleData, protozero::pbf_wire_type::fixed64):
      return append_bytes(message.get_fixed64(), fields.floats);
    case tag_and_type(kInt32Data, kDelimited):
    case tag_and_type(kInt64Data, kDelimited):
    case tag_and_type(kUint64Data, kDelimited):
      return append_packed(message, fields.integers);
    case tag_and_type(kInt32Data, kVarint):
    case tag_and_type(kInt64Data, kVarint):
    case tag_and_type(kUint64Data, kVarint):
      return fields.integers.push_back(message.get_int64());
    case tag_and_type(kExternalData, kDelimited):
      fail("the tensor's data is in another file; save it within this one");
    default:
      message.skip();
  }
}

Tensor tensor_of(const Fields& fields) {
  const std::optional<DType> dtype = dtype_with_code(fields.type_code);
  if (!dtype) fail("this is not an ONNX tensor of a supported type: its type code is {}", fields.type_code);
  if (fields.raw) return unpack_elements(*dtype, fields.extents, *fields.raw);
  if (is_small_float(*dtype) || bits_of(*dtype) < 8) {
    // ONNX lists the bits of these as integers, and packs the narrowest a byte to each.
    const DType unit = size_of(*dtype) == 1 ? DType::kUint8 : DType::kUint16;
    const Tensor bits = Tensor::from_integers(unit, {std::ssize(fields.integers)}, fields.integers);
    return unpack_elements(*dtype, fields.extents, {bits.bytes(), std::make_shared<Tensor>(bits)});
  }
  if (is_float(*dtype)) return {*dtype, fields.extents, SharedBytes::copy_of(fields.floats)};
  return Tensor::from_integers(*dtype, fields.extents, fields.integers);
}

struct Container {
  std::string name;
  std::vector<SharedBytes> tensors;
  std::vector<SharedBytes> sequences;
};

Container read_container(const SharedBytes& contents, const Type& type) {
  Container container;
  try {
    pbf_reader message(contents.text().data(), contents.text().size());
    while (message.next()) {
      switch (message.tag_and_type()) {
        case tag_and_type(kContainerName, kDelimited):
          container.name = message.get_string();
          break;
        case tag_and_type(kContentKind, kVarint):
          message.skip();
          break;
        case tag_and_type(kTensorContent, kDelimited):
          container.tensors.push_back(view_of(message, contents));
          break;
        case tag_and_type(kSequenceContent, kDelimited):
          container.sequences.push_back(view_of(message, contents));
          break;
        default:
          fail("this is no ONNX {}, which a value of {} must be stored as",
               type.is_optional ? "OptionalProto" : "SequenceProto", type.to_string());
      }
    }
  } catch (const protozero::exception& error) {
    refuse_other_data(contents.text());
    fail("this ONNX {} is cut short or damaged ({})", type.to_string(), error.what());
  }
  return container;
}

Datum sequence_of(const Container& container, DType dtype) {
  if (!container.sequences.empty()) fail("sequences of sequences are not supported");
  Datum::Sequence sequence{dtype, {}};
  for (const SharedBytes& item : container.tensors) {
    sequence.items.push_back(decode_tensor_proto(item).tensor);
    const DType found = sequence.items.back().dtype();
    if (sequence.dtype == DType::kUnknown) sequence.dtype = found;
    if (found != sequence.dtype) fail("a sequence of {} holds a tensor of {}", name_of(sequence.dtype), name_of(found));
  }
  return sequence;
}

Datum optional_of(const Container& container, Type type) {
  const std::vector<SharedBytes>& contents = type.is_sequence ? container.sequences : container.tensors;
  if (container.sequences.size() + container.tensors.size() != contents.size() || contents.size() > 1) {
    fail("this holds something other than {}", type.to_string());
  }
  if (contents.empty()) return {};
  type.is_optional = false;
  return decode_datum_proto(contents.front(), type).datum;
}

std::string encode_tensor(const std::string& name, const Tensor& tensor) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t extent : tensor.extents()) {
    message.add_int64(kDims, extent);
  }
  message.add_int32(kDataType, static_cast<int32_t>(tensor.dtype()));
  message.add_string(kName, name);
  const Tensor packed = pack_elements(tensor);
  message.add_bytes(kRawData, std::string(SharedBytes{packed.bytes()}.text()));
  return bytes;
}

}  // namespace

NamedTensor decode_tensor_proto(const SharedBytes& contents) {
  Fields fields;
  try {
    pbf_reader message(contents.text().data(), contents.text().size());
    while (message.next()) {
      read_field(message, contents, fields);
    }
  } catch (const protozero::exception& error) {
    refuse_other_data(contents.text());
    fail("this ONNX tensor is cut short or damaged ({})", error.what());
  }
  return {fields.name, tensor_of(fields)};
}

NamedDatum decode_datum_proto(const SharedBytes& contents, const Type& type) {
  if (type.is_tensor()) {
    NamedTensor named = decode_tensor_proto(contents);
    return {std::move(named.name), std::move(named.tensor)};
  }
  const Container container = read_container(contents, type);
  return {container.name, type.is_optional ? optional_of(container, type) : sequence_of(container, type.dtype)};
}

std::string encode_datum_proto(const NamedDatum& value, bool is_optional) {
  const Datum& datum = value.datum;
  if (datum.is_tensor() && !is_optional) return encode_tensor(value.name, datum.tensor());
  std::string bytes;
  pbf_writer message(bytes);
  message.add_string(kContainerName, value.name);
  if (datum.is_nothing()) {
    message.add_int32(kContentKind, kUndefinedKind);
  } else if (is_optional) {
    message.add_int32(kContentKind, datum.is_tensor() ? kTensorKind : kSequenceKind);
    message.add_message(datum.is_tensor() ? kTensorContent : kSequenceContent, encode_datum_proto({"", datum}, false));
  } else {
    message.add_int32(kContentKind, kTensorKind);
    for (const Tensor& item : datum.sequence().items) {
      message.add_message(kTensorContent, encode_tensor("", item));
    }
  }
  return bytes;
}

}  // namespace edgewise
