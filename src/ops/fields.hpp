#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "tensor/tensor.hpp"

namespace edgewise {

/// An attribute outside its struct: in an ONNX file, an engine file or the text form.
using FieldValue = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor,
                                std::vector<std::string>>;

struct Field {
  std::string name;
  FieldValue value;

  bool operator==(const Field&) const = default;
};

/// These fail, naming the attribute, when it holds another kind of value. Integers pass for floats.
int64_t as_integer(const FieldValue& value, std::string_view name);
float as_float(const FieldValue& value, std::string_view name);
std::string as_string(const FieldValue& value, std::string_view name);
std::vector<int64_t> as_integers(const FieldValue& value, std::string_view name);
std::vector<float> as_floats(const FieldValue& value, std::string_view name);
std::vector<std::string> as_strings(const FieldValue& value, std::string_view name);
Tensor as_tensor(const FieldValue& value, std::string_view name);

/// An operator lists its attributes once, as `void fields(Fields& field) { field("axis", axis); }`, under ONNX's names.
/// That one list gives printing, parsing, hashing, the engine file, and most of ONNX import and export.
class Fields {
 public:
  /// Sees each field's value, and may answer with a new one.
  using Visitor = FunctionRef<std::optional<FieldValue>(std::string_view name, const FieldValue& current)>;

  explicit Fields(Visitor visitor) : visitor_(visitor) {}

  void operator()(std::string_view name, int64_t& member);
  void operator()(std::string_view name, bool& member);
  void operator()(std::string_view name, float& member);
  void operator()(std::string_view name, std::string& member);
  void operator()(std::string_view name, std::vector<int64_t>& member);
  void operator()(std::string_view name, std::vector<float>& member);
  void operator()(std::string_view name, std::vector<std::string>& member);
  void operator()(std::string_view name, Tensor& member);
  void operator()(std::string_view name, DType& member);  // as ONNX's code, or by name

  /// An enumeration that counts from zero, spelled as `choices` has it.
  template <class Enum, class = std::enable_if_t<std::is_enum_v<Enum>>>
  void operator()(std::string_view name, Enum& member, std::span<const std::string_view> choices) {
    member = static_cast<Enum>(choose(name, static_cast<size_t>(member), choices));
  }

 private:
  size_t choose(std::string_view name, size_t current, std::span<const std::string_view> choices);

  Visitor visitor_;
};

}  // namespace edgewise
