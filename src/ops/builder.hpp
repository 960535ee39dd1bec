#pragma once

#include <vector>

#include "ops/op.hpp"

namespace edgewise {

/// Adds nodes to a graph that the operator does not see.
class Builder {
 public:
  virtual ~Builder() = default;

  /// Adds a node, whose facts are inferred at once.
  virtual std::vector<Operand*> build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) = 0;

  Operand* build(const Op& op, const std::vector<Operand*>& inputs) { return build_all(op, inputs, 1).front(); }

  virtual Operand* constant(Tensor tensor) = 0;

  /// A constant number with the element type of `like`.
  Operand* scalar(double value, const Operand& like) {
    return constant(Tensor::from_doubles(like.dtype(), {}, {&value, 1}));
  }
};

}  // namespace edgewise
