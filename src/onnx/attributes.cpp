#include "onnx/attributes.hpp"

#include <array>

#include "base/error.hpp"
#include "onnx/value_types.hpp"
#include "tensor/packed.hpp"

namespace edgewise {
namespace {

using Kind = AttributeProto::Kind;

FieldValue import_value(const AttributeProto& attribute, TensorLoader& tensors) {
  if (!attribute.reference.empty()) fail("it refers to an attribute of a function, but is in none");
  if (attribute.kind == Kind::kFloat) return attribute.f;
  if (attribute.kind == Kind::kInt) return attribute.i;
  if (attribute.kind == Kind::kString) return attribute.s;
  if (attribute.kind == Kind::kFloats) return attribute.floats;
  if (attribute.kind == Kind::kInts) return attribute.ints;
  if (attribute.kind == Kind::kStrings) return attribute.strings;
  if (attribute.kind == Kind::kTypeProto) return import_declared_type(attribute.type).to_string();
  if (attribute.kind == Kind::kTensor && !attribute.tensor.empty()) return tensors.load(attribute.tensor.front());
  if (attribute.kind == Kind::kSparseTensor && !attribute.sparse_tensor.empty()) {
    return tensors.load(attribute.sparse_tensor.front());
  }
  fail("it holds no value, or one of a kind that is not supported");
}

}  // namespace

Field import_attribute(const AttributeProto& attribute, TensorLoader& tensors) {
  try {
    return {attribute.name, import_value(attribute, tensors)};
  } catch (const Error& error) {
    throw error.within(fmt::format("the attribute '{}'", attribute.name));
  }
}

Tensor import_constant_node(const NodeProto& node, TensorLoader& tensors) {
  if (node.attributes.size() != 1 || node.outputs.size() != 1 || !node.inputs.empty()) {
    fail("Constant must have one attribute, one output and no input");
  }
  const std::string& name = node.attributes.front().name;
  if (name == "value_string" || name == "value_strings") fail("the element type string is not supported");
  const FieldValue value = import_attribute(node.attributes.front(), tensors).value;
  if (name == "value" || name == "sparse_value") return as_tensor(value, name);
  if (name == "value_float") return Tensor::scalar(as_float(value, name));
  if (name == "value_floats") return Tensor::list(as_floats(value, name));
  if (name == "value_int") return Tensor::scalar(as_integer(value, name));
  if (name == "value_ints") return Tensor::list(as_integers(value, name));
  fail("the attribute '{}' is not supported", name);
}

TensorProto export_tensor(const Tensor& tensor, std::string name) {
  const auto packed = std::make_shared<const Tensor>(pack_elements(tensor));
  return {.name = std::move(name),
          .data_type = static_cast<int64_t>(tensor.dtype()),
          .dims = tensor.extents(),
          .raw_data = SharedBytes{packed->bytes()}.text(),
          .owner = packed};
}

AttributeProto export_attribute(const Field& field) {
  if (const auto* number = std::get_if<float>(&field.value)) {
    return {.name = field.name, .kind = Kind::kFloat, .f = *number};
  }
  if (const auto* integer = std::get_if<int64_t>(&field.value)) {
    return {.name = field.name, .kind = Kind::kInt, .i = *integer};
  }
  if (const auto* text = std::get_if<std::string>(&field.value)) {
    return {.name = field.name, .kind = Kind::kString, .s = *text};
  }
  if (const auto* numbers = std::get_if<std::vector<float>>(&field.value)) {
    return {.name = field.name, .kind = Kind::kFloats, .floats = *numbers};
  }
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&field.value)) {
    return {.name = field.name, .kind = Kind::kInts, .ints = *integers};
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&field.value)) {
    return {.name = field.name, .kind = Kind::kStrings, .strings = *texts};
  }
  return {.name = field.name, .kind = Kind::kTensor, .tensor = {export_tensor(std::get<Tensor>(field.value), "")}};
}

AttributeProto export_content_type(std::string name, Type optional) {
  optional.is_optional = false;
  return {.name = std::move(name), .kind = Kind::kTypeProto, .type = export_type(optional)};
}

std::span<const std::string_view> body_attributes(std::string_view op_name) {
  static constexpr std::array<std::string_view, 2> kBranches = {"then_branch", "else_branch"};
  static constexpr std::array<std::string_view, 1> kBody = {"body"};
  if (op_name == "If") return kBranches;
  if (op_name == "Loop" || op_name == "Scan" || op_name == "SequenceMap") return kBody;
  return {};
}

}  // namespace edgewise
