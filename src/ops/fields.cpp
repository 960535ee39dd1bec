#include "ops/fields.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

template <class T>
T expect(const FieldValue& value, std::string_view name, std::string_view kind) {
  if (!std::holds_alternative<T>(value)) fail("the attribute '{}' must be {}", name, kind);
  return std::get<T>(value);
}

/// By our name, or by the one in capitals that Cast used before opset 6.
std::optional<DType> dtype_spelled(const std::string& name) {
  if (name == "FLOAT") return DType::kFloat32;
  if (name == "DOUBLE") return DType::kFloat64;
  return dtype_named(lower_case(name));
}

}  // namespace

int64_t as_integer(const FieldValue& value, std::string_view name) {
  return expect<int64_t>(value, name, "an integer");
}

float as_float(const FieldValue& value, std::string_view name) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<float>(*integer);
  return expect<float>(value, name, "a number");
}

std::string as_string(const FieldValue& value, std::string_view name) {
  return expect<std::string>(value, name, "a string");
}

std::vector<int64_t> as_integers(const FieldValue& value, std::string_view name) {
  return expect<std::vector<int64_t>>(value, name, "a list of integers");
}

std::vector<float> as_floats(const FieldValue& value, std::string_view name) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) return {integers->begin(), integers->end()};
  return expect<std::vector<float>>(value, name, "a list of numbers");
}

std::vector<std::string> as_strings(const FieldValue& value, std::string_view name) {
  if (value == FieldValue(std::vector<int64_t>())) return {};  // an empty list does not tell what it is of
  return expect<std::vector<std::string>>(value, name, "a list of strings");
}

Tensor as_tensor(const FieldValue& value, std::string_view name) { return expect<Tensor>(value, name, "a tensor"); }

void Fields::operator()(std::string_view name, int64_t& member) {
  if (const auto value = visitor_(name, member)) member = as_integer(*value, name);
}

void Fields::operator()(std::string_view name, bool& member) {
  if (const auto value = visitor_(name, int64_t{member ? 1 : 0})) member = as_integer(*value, name) != 0;
}

void Fields::operator()(std::string_view name, float& member) {
  if (const auto value = visitor_(name, member)) member = as_float(*value, name);
}

void Fields::operator()(std::string_view name, std::string& member) {
  if (const auto value = visitor_(name, member)) member = as_string(*value, name);
}

void Fields::operator()(std::string_view name, std::vector<int64_t>& member) {
  if (const auto value = visitor_(name, member)) member = as_integers(*value, name);
}

void Fields::operator()(std::string_view name, std::vector<float>& member) {
  if (const auto value = visitor_(name, member)) member = as_floats(*value, name);
}

void Fields::operator()(std::string_view name, std::vector<std::string>& member) {
  if (const auto value = visitor_(name, member)) member = as_strings(*value, name);
}

void Fields::operator()(std::string_view name, Tensor& member) {
  if (const auto value = visitor_(name, member)) member = as_tensor(*value, name);
}

void Fields::operator()(std::string_view name, DType& member) {
  const std::optional<FieldValue> value = visitor_(name, static_cast<int64_t>(member));
  if (!value) return;
  const auto* text = std::get_if<std::string>(&*value);
  const std::string given = text != nullptr ? *text : std::to_string(as_integer(*value, name));
  const std::optional<DType> dtype = text != nullptr ? dtype_spelled(*text) : dtype_with_code(as_integer(*value, name));
  if (!dtype && given != "0") fail("the attribute '{}' asks for element type {}, which is not supported", name, given);
  member = dtype.value_or(DType::kUnknown);
}

size_t Fields::choose(std::string_view name, size_t current, std::span<const std::string_view> choices) {
  const std::optional<FieldValue> value = visitor_(name, std::string(choices[current]));
  if (!value) return current;
  const std::string given = as_string(*value, name);
  const auto found = std::find(choices.begin(), choices.end(), given);
  if (found == choices.end()) {
    const std::vector<std::string> names(choices.begin(), choices.end());
    fail("the attribute '{}' is '{}', but must be one of {}", name, given, join(names));
  }
  return found - choices.begin();
}

}  // namespace edgewise
