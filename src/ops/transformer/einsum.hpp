#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// NumPy's einsum, as a chain of MatMul, Mul and ReduceSum.
struct Einsum {
  std::string equation;

  static std::string_view name() { return "Einsum"; }
  void fields(Fields& field);
  static Traits traits();
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
