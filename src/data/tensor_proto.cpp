#include "data/tensor_proto.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "data/other_data.hpp"
#include "onnx/attributes.hpp"
#include "onnx/tensor_loader.hpp"

namespace edgewise {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;
using protozero::tag_and_type;

constexpr auto kVarint = protozero::pbf_wire_type::varint;
constexpr auto kDelimited = protozero::pbf_wire_type::length_delimited;

/// SequenceProto and OptionalProto number their fields alike.
enum ContainerField : uint32_t { kContainerName = 1, kContentKind = 2, kTensorContent = 3, kSequenceContent = 5 };

enum ContentKind : int32_t { kUndefinedKind = 0, kTensorKind = 1, kSequenceKind = 3 };

SharedBytes view_of(pbf_reader& message, const SharedBytes& contents) {
  const protozero::data_view view = message.get_view();
  return {std::as_bytes(std::span(view.data(), view.size())), contents.owner};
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

}  // namespace

NamedTensor decode_tensor_proto(const SharedBytes& contents) {
  TensorProto proto;
  try {
    proto = decode_tensor(contents.text());
  } catch (const Error&) {
    refuse_other_data(contents.text());
    throw;
  }
  if (proto.is_external) fail("the tensor's data is in another file; save it within this one");
  if (!dtype_with_code(proto.data_type)) {
    fail("this is not an ONNX tensor of a supported type: its type code is {}", proto.data_type);
  }
  return {proto.name, TensorLoader(contents, "").load(proto)};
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
  if (datum.is_tensor() && !is_optional) return encode_tensor(export_tensor(datum.tensor(), value.name));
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
      message.add_message(kTensorContent, encode_tensor(export_tensor(item, "")));
    }
  }
  return bytes;
}

}  // namespace edgewise
