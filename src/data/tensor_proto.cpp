#include "data/tensor_proto.hpp"

#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"

namespace edgewise {
namespace {

using protozero::pbf_reader;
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

struct Fields {
  std::string name;
  int64_t type_code = 0;
  Extents extents;
  std::optional<SharedBytes> raw;
  std::string floats;  // the bytes of float_data or double_data
  std::vector<int64_t> integers;
};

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
    case tag_and_type(kRawData, kDelimited): {
      const protozero::data_view view = message.get_view();
      fields.raw = SharedBytes{std::as_bytes(std::span(view.data(), view.size())), contents.owner};
      return;
    }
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
  if (fields.raw) return {*dtype, fields.extents, *fields.raw};
  if (is_small_float(*dtype)) {
    // ONNX lists the bits of these as integers.
    const Tensor bits = Tensor::from_integers(DType::kUint16, fields.extents, fields.integers);
    return Tensor::copy_of(*dtype, fields.extents, bits.bytes());
  }
  if (is_float(*dtype)) return {*dtype, fields.extents, SharedBytes::copy_of(fields.floats)};
  return Tensor::from_integers(*dtype, fields.extents, fields.integers);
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
    fail("this ONNX tensor is cut short or damaged ({})", error.what());
  }
  return {fields.name, tensor_of(fields)};
}

}  // namespace edgewise
