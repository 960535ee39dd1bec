#pragma once

#include <span>

#include "ir/unique_names.hpp"
#include "onnx/proto.hpp"
#include "tensor/type.hpp"

namespace edgewise {

/// Reads the types of a graph's inputs. An open size without a name gets one, such as `image_dim0`, that no other has.
class InputTypes {
 public:
  explicit InputTypes(std::span<const ValueInfoProto> inputs);

  /// Fails on a type that we lack.
  Type read(const ValueInfoProto& input);

 private:
  UniqueNames symbols_;
};

/// The declared type of an output. It never fails: what cannot be read is unknown.
Type import_declared_type(const TypeProto& proto);

/// Where inference found only an expression or nothing at all, the names in `declared` fill in.
TypeProto export_type(const Type& inferred, const Type& declared = {});

}  // namespace edgewise
