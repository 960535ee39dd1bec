#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "ops/builder.hpp"

// An ONNX node, as an operator sees it on its way in and out. Only here does an opset number appear: inside a graph,
// every operator has the inputs and the meaning of the newest opset.

namespace edgewise {

class NodeReader {
 public:
  NodeReader(Builder& graph, int model_opset) : builder(graph), opset(model_opset) {}

  /// Removes an attribute and returns it. Any that is left afterwards fails the import.
  std::optional<FieldValue> take(std::string_view name);

  /// Turns an attribute, if present, into the constant input that later opsets have in its place.
  /// Integers become int64; floats become `float_type`.
  void move_to_input(std::string_view name, size_t index, DType float_type = DType::kFloat32);

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }

  /// Fails for an input that was left out.
  Operand& input(size_t index) const;
  void set_input(size_t index, Operand* operand);

  Builder& builder;
  int opset;
  std::string op_type;
  std::vector<Field> attributes;
  std::vector<Operand*> inputs;  // null where left out
  size_t output_count = 1;
};

class NodeWriter {
 public:
  static constexpr int kNoOpset = std::numeric_limits<int>::max();

  /// One of the node's own inputs, a new constant, or neither where it is left out.
  struct Input {
    const Operand* operand = nullptr;
    std::optional<Tensor> constant = std::nullopt;
  };

  explicit NodeWriter(int model_opset) : opset(model_opset) {}

  /// Says that the node cannot be written before `version`. The exporter then expands it, or raises the opset and asks
  /// again, so what else is written does not matter.
  void require_opset(int version) { needed_opset = std::max(needed_opset, version); }

  void set(std::string_view name, FieldValue value);
  void remove(std::string_view name);
  bool has_attribute(std::string_view name) const;

  /// Requires `version` if the attribute is written, which it is only when it differs from its default.
  void attribute_needs(std::string_view name, int version);

  bool has(size_t index) const;

  /// Null where the input is left out, or is not constant.
  const Tensor* constant(size_t index) const;

  /// Before opset `since`, writes an input as the attribute it once was: a list, or one number if `scalar`.
  /// Requires `since` where the input is not constant.
  void move_to_attribute(size_t index, std::string_view name, int since, bool scalar = false);

  int opset;
  int needed_opset = 0;
  std::string domain;
  std::string op_type;
  std::vector<Field> attributes;
  std::vector<Input> inputs;
  size_t output_count = 1;
};

}  // namespace edgewise
