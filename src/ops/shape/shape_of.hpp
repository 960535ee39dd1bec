#pragma once

#include <limits>

#include "ops/op.hpp"

namespace edgewise::ops {

/// The sizes of its input, from axis `start` to before `end`.
struct ShapeOf {
  int64_t start = 0;
  int64_t end = std::numeric_limits<int64_t>::max();

  static std::string_view name() { return "Shape"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// The number of elements in its input.
struct Size {
  static std::string_view name() { return "Size"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
