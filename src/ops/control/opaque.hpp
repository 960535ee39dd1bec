#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// A node that Edgewise does not understand, kept so that it can be written back as it came. It cannot run, and is in
/// no registry. Inputs: its own, then the values that its subgraphs capture.
struct Opaque {
  std::string qualified_name;
  std::string domain = {};
  std::string op_type = {};
  std::string node_name = {};

  /// Its attributes and whatever else the file said of it, still encoded.
  std::string encoded_fields = {};

  size_t own_inputs = 0;

  /// As declared, which may be not at all. There is no type for an optional output that is left out.
  std::vector<std::optional<Type>> outputs = {};

  // Its subgraphs are among the encoded fields, so the names in them cannot change.
  std::vector<std::string> captured_names = {};
  std::vector<std::string> inner_names = {};
  std::vector<std::string> inner_domains = {};

  /// Where it is or holds a node of ONNX's own domain: the one opset in which that keeps its meaning.
  std::optional<int> opset = std::nullopt;

  std::string_view name() const { return qualified_name; }
  static Traits traits() { return {.inputs = {0, kAnyNumber}, .outputs = {1, kAnyNumber}, .is_unpredictable = true}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
