#include "ops/exchange.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace edgewise {

std::optional<FieldValue> NodeReader::take(std::string_view name) {
  const auto found =
      std::find_if(attributes.begin(), attributes.end(), [&](const Field& field) { return field.name == name; });
  if (found == attributes.end()) return std::nullopt;
  FieldValue value = std::move(found->value);
  attributes.erase(found);
  return value;
}

void NodeReader::move_to_input(std::string_view name, size_t index, DType float_type) {
  const std::optional<FieldValue> value = take(name);
  if (!value) return;
  Tensor tensor;
  if (const auto* integer = std::get_if<int64_t>(&*value)) {
    tensor = Tensor::scalar(*integer);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&*value)) {
    tensor = Tensor::list(*integers);
  } else if (const auto* number = std::get_if<float>(&*value)) {
    tensor = Tensor::scalar(*number).cast(float_type);
  } else {
    tensor = Tensor::list(as_floats(*value, name)).cast(float_type);
  }
  set_input(index, builder.constant(tensor));
}

Operand& NodeReader::input(size_t index) const {
  if (!has(index)) fail("input {} is missing", index);
  return *inputs[index];
}

void NodeReader::set_input(size_t index, Operand* operand) {
  if (index >= inputs.size()) inputs.resize(index + 1, nullptr);
  inputs[index] = operand;
}

void NodeWriter::set(std::string_view name, FieldValue value) {
  remove(name);
  attributes.push_back({std::string(name), std::move(value)});
}

void NodeWriter::remove(std::string_view name) {
  std::erase_if(attributes, [&](const Field& field) { return field.name == name; });
}

bool NodeWriter::has_attribute(std::string_view name) const {
  return std::any_of(attributes.begin(), attributes.end(), [&](const Field& field) { return field.name == name; });
}

void NodeWriter::attribute_needs(std::string_view name, int version) {
  if (has_attribute(name)) require_opset(version);
}

bool NodeWriter::has(size_t index) const {
  return index < inputs.size() && (inputs[index].operand != nullptr || inputs[index].constant);
}

const Tensor* NodeWriter::constant(size_t index) const {
  if (!has(index)) return nullptr;
  const Input& input = inputs[index];
  const std::optional<Tensor>& tensor = input.constant ? input.constant : input.operand->fact().constant;
  return tensor ? &*tensor : nullptr;
}

void NodeWriter::move_to_attribute(size_t index, std::string_view name, int since, bool scalar) {
  if (opset >= since || !has(index)) return;
  const Tensor* tensor = constant(index);
  if (tensor == nullptr || (scalar && tensor->count() != 1)) return require_opset(since);
  if (is_float(tensor->dtype())) {
    set(name, scalar ? FieldValue(tensor->to_floats().front()) : FieldValue(tensor->to_floats()));
  } else {
    set(name, scalar ? FieldValue(tensor->to_integers().front()) : FieldValue(tensor->to_integers()));
  }
  inputs[index] = {};
}

}  // namespace edgewise
