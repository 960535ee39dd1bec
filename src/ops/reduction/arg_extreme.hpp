#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// ArgMax and ArgMin. As in NumPy, NaN beats every number in both.
struct ArgExtreme {
  bool largest = true;
  int64_t axis = 0;
  bool keepdims = true;
  bool select_last_index = false;

  std::string_view name() const { return largest ? "ArgMax" : "ArgMin"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
