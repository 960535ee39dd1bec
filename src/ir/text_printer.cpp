#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "ir/text.hpp"
#include "ir/text_scanner.hpp"
#include "ir/unique_names.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {
namespace {

/// fmt writes the fewest digits that read back as the same number.
std::vector<std::string> format_elements(const Tensor& tensor) {
  std::vector<std::string> elements;
  if (is_float(tensor.dtype())) {
    for (const double value : tensor.to_doubles()) {
      const bool is_wide = tensor.dtype() == DType::kFloat64;
      elements.push_back(is_wide ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value)));
    }
    return elements;
  }
  for (const int64_t value : tensor.to_integers()) {
    const bool is_unsigned = tensor.dtype() == DType::kUint64;
    elements.push_back(is_unsigned ? std::to_string(static_cast<uint64_t>(value)) : std::to_string(value));
  }
  return elements;
}

bool repeats_one_element(const Tensor& tensor) {
  if (tensor.count() == 0) return false;
  const std::span<const std::byte> shifted = tensor.bytes().subspan(size_of(tensor.dtype()));
  return std::equal(shifted.begin(), shifted.end(), tensor.bytes().begin());
}

std::string format_constant(const Tensor& tensor) {
  std::string elements = "...";
  if (repeats_one_element(tensor)) {
    elements = join(format_elements(tensor.reshaped({tensor.count()}).rows(0, 1)));
  } else if (tensor.count() <= kSmallTensor) {
    elements = join(format_elements(tensor));
  }
  return fmt::format("{} {{{}}}", tensor.type().to_string(), elements);
}

/// Never like an integer, which would lose the sign of a zero.
std::string format_float(float value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string format_field_value(const FieldValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* number = std::get_if<float>(&value)) return format_float(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return quote_text(*text);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) return fmt::format("[{}]", join(*integers));
  if (const auto* tensor = std::get_if<Tensor>(&value)) return format_constant(*tensor);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    std::vector<std::string> quoted;
    for (const std::string& text : *texts) {
      quoted.push_back(format_field_value(text));
    }
    return fmt::format("[{}]", join(quoted));
  }
  std::vector<std::string> numbers;
  for (const float number : std::get<std::vector<float>>(value)) {
    numbers.push_back(format_float(number));
  }
  return fmt::format("[{}]", join(numbers));
}

std::string format_fields(const Op& op) {
  if (op.is<ops::Opaque>()) return "";
  std::vector<std::string> fields;
  for (const Field& field : op.changed_fields()) {
    fields.push_back(fmt::format("{} = {}", field.name, format_field_value(field.value)));
  }
  return fields.empty() ? "" : fmt::format(" {{{}}}", join(fields));
}

class GraphPrinter {
 public:
  GraphPrinter(const Graph& graph, size_t depth) : graph_(graph), depth_(depth), names_(graph.value_id_limit()) {}

  std::string print() {
    std::vector<std::string> inputs;
    for (const Value* input : graph_.inputs()) {
      inputs.push_back(fmt::format("{}: {}", define(*input), input->type().to_string()));
    }
    text_ = fmt::format("graph({}) {{\n", join(inputs));
    for (const Node* node : graph_.sorted_nodes()) {
      print_node(*node);
    }
    print_outputs();
    return text_ + std::string(kIndent * depth_, ' ') + "}";
  }

 private:
  static constexpr size_t kIndent = 2;

  void print_line(const std::string& line) {
    text_.append(kIndent * (depth_ + 1), ' ');
    text_ += line + "\n";
  }

  const std::string& define(const Value& value) {
    const std::string wanted = value.name().empty() ? fmt::format("v{}", unnamed_count_++) : value.name();
    return names_[value.id()] = format_name(unique_names_.claim(wanted));
  }

  /// A constant that has a name or several readers gets a line of its own, just before its first reader.
  std::string operand(const Value* value) {
    if (value == nullptr) return "_";
    if (names_[value->id()].empty()) {
      std::string constant = format_constant(*value->constant());
      if (value->name().empty() && value->uses().size() == 1) return constant;
      print_line(fmt::format("{} = {}", define(*value), constant));
    }
    return names_[value->id()];
  }

  void print_node(const Node& node) {
    std::vector<std::string> inputs;
    for (const Value* input : node.inputs()) {
      inputs.push_back(operand(input));
    }
    std::string call = fmt::format("{}({}){}", node.op().name(), join(inputs), format_fields(node.op()));
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      call += " " + GraphPrinter(*body, depth_ + 1).print();
    }
    std::vector<std::string> results;
    std::vector<std::string> types;
    for (const Value* output : node.outputs()) {
      results.push_back(define(*output));
      types.push_back(output->type().to_string());
    }
    std::string comment = join(types);
    std::replace(comment.begin(), comment.end(), '\n', ' ');  // a symbol's name may hold anything
    print_line(results.empty() ? call : fmt::format("{} = {}  # {}", join(results), call, comment));
  }

  void print_outputs() {
    std::vector<std::string> outputs;
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      outputs.push_back(operand(graph_.outputs()[i]));
      const std::string name = format_name(graph_.output_name(i));
      if (graph_.role() == Graph::Role::kMain && name != outputs.back()) outputs.back() += " as " + name;
    }
    print_line(outputs.empty() ? "return" : "return " + join(outputs));
  }

  const Graph& graph_;
  size_t depth_;
  std::vector<std::string> names_;  // by value id, as printed
  UniqueNames unique_names_;
  size_t unnamed_count_ = 0;
  std::string text_;
};

}  // namespace

std::string to_text(const Graph& graph) { return GraphPrinter(graph, 0).print() + "\n"; }

}  // namespace edgewise
