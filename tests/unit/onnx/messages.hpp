#pragma once

#include <string>
#include <vector>

#include "onnx/model.hpp"

// ONNX messages built by hand, from the field numbers in onnx.proto. They share no code with the reader under test.
// Joining two strings merges their messages.

namespace edgewise::testing {

inline std::string varint(int64_t number) {
  std::string bytes;
  auto rest = static_cast<uint64_t>(number);
  for (; rest >= 0x80; rest >>= 7) {
    bytes += static_cast<char>(rest | 0x80);
  }
  return bytes + static_cast<char>(rest);
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string field(int64_t tag, int64_t number) { return varint(tag << 3) + varint(number); }

inline std::string field(int64_t tag, const std::string& bytes) {
  return varint(tag << 3 | 2) + varint(std::ssize(bytes)) + bytes;
}

inline std::string float_field(int64_t tag, float number) { return varint(tag << 3 | 5) + raw<float>({number}); }

inline std::string tensor(const std::string& name, int64_t data_type, const Extents& dims, const std::string& data) {
  std::string bytes;
  for (const int64_t dim : dims) {
    bytes += field(1, dim);
  }
  return bytes + field(2, data_type) + field(8, name) + data;
}

inline std::string floats(const std::string& name, const std::vector<float>& values) {
  return tensor(name, 1, {std::ssize(values)}, field(9, raw(values)));
}

/// A field of a node. `value` is a field of an attribute.
inline std::string attribute(const std::string& name, int64_t type, const std::string& value) {
  return field(5, field(1, name) + value + field(20, type));
}

inline std::string subgraph(const std::string& name, const std::string& graph) {
  return attribute(name, 5, field(6, graph));
}

inline std::string named(const std::string& name) { return field(3, name); }

// The rest are fields of a graph.

inline std::string node(const std::string& op_type, const std::vector<std::string>& inputs,
                        const std::vector<std::string>& outputs, const std::string& more = "") {
  std::string bytes;
  for (const std::string& name : inputs) {
    bytes += field(1, name);
  }
  for (const std::string& name : outputs) {
    bytes += field(2, name);
  }
  return field(1, bytes + field(4, op_type) + more);
}

inline std::string branches(const std::string& flag, const std::string& result, const std::string& then_graph,
                            const std::string& else_graph) {
  return node("If", {flag}, {result}, subgraph("else_branch", else_graph) + subgraph("then_branch", then_graph));
}

inline std::string initializer(const std::string& message) { return field(5, message); }

/// Each size is a Dimension message: `field(1, 3)` or `field(2, "N")`.
inline std::string tensor_type(int64_t elem_type, const std::vector<std::string>& sizes) {
  std::string shape;
  for (const std::string& size : sizes) {
    shape += field(1, size);
  }
  return field(1, field(1, elem_type) + field(2, shape));
}

inline std::string input(const std::string& name, const std::string& type = tensor_type(1, {field(1, 2)})) {
  return field(11, field(1, name) + field(2, type));
}

inline std::string output(const std::string& name, const std::string& type = "") {
  return field(12, field(1, name) + field(2, type));
}

inline std::string model_file(const std::string& graph, int64_t opset = 17) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset));
}

inline Model parse_file(const std::string& bytes) { return parse_onnx(SharedBytes::copy_of(bytes), "test.onnx"); }

inline Model import_of(const std::string& graph, int64_t opset = 17) { return parse_file(model_file(graph, opset)); }

}  // namespace edgewise::testing
