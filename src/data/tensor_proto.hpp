#pragma once

#include "tensor/datum.hpp"

// The files of a `test_data_set_N` folder. Each holds one of ONNX's TensorProto, SequenceProto and OptionalProto, and
// does not say which.

namespace edgewise {

struct NamedDatum {
  std::string name;
  Datum datum;
};

NamedTensor decode_tensor_proto(const SharedBytes& contents);

/// Reads the message that a value of this type is stored in.
NamedDatum decode_datum_proto(const SharedBytes& contents, const Type& type);

std::string encode_datum_proto(const NamedDatum& value, bool is_optional);

}  // namespace edgewise
