#pragma once

#include <span>
#include <string_view>

#include "onnx/proto.hpp"
#include "onnx/tensor_loader.hpp"
#include "ops/fields.hpp"

namespace edgewise {

/// Fails, naming the attribute, on a kind of value that no operator has. Subgraphs are not fields.
Field import_attribute(const AttributeProto& attribute, TensorLoader& tensors);

/// The result of a Constant node, whichever attribute holds it.
Tensor import_constant_node(const NodeProto& node, TensorLoader& tensors);

/// These share the bytes of tensors, unless the elements have to be packed.
AttributeProto export_attribute(const Field& field);
TensorProto export_tensor(const Tensor& tensor, std::string name);

/// The attribute that says what an empty optional would hold. As a field, a type is its text.
AttributeProto export_content_type(std::string name, Type optional);

/// The attributes that hold an operator's subgraphs, in the order of its bodies.
std::span<const std::string_view> body_attributes(std::string_view op_name);

}  // namespace edgewise
