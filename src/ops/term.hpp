#pragma once

#include <vector>

#include "ops/builder.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/reduction/reduce.hpp"

namespace edgewise::ops {

/// An operand with its builder, so that an expansion reads as the formula that it is. Each operation adds a node.
///
///     const Term x(builder, inputs[0]);
///     return {x / (x.apply(Unary::Kind::kAbs) + 1)};
class Term {
 public:
  Term(Builder& builder, Operand* operand) : builder_(&builder), operand_(operand) {}

  operator Operand*() const { return operand_; }
  const Operand* operator->() const { return operand_; }

  /// Constants for the same graph: a number of this term's element type, and a list of int64.
  Term number(double value) const;
  Term list(const std::vector<int64_t>& values) const;

  /// Any operator, with this term as its first input.
  Term apply(const Op& op, const std::vector<Operand*>& further_inputs = {}) const;
  Term apply(Unary::Kind kind) const;
  Term apply(Binary::Kind kind, Operand* other) const;

  /// Adds no node where the type is already `dtype`.
  Term cast(DType dtype) const;

  Term matmul(Operand* other) const;
  Term reduce(Reduce::Kind kind, const std::vector<int64_t>& axes, bool keep_axes = true) const;

  /// For a term of bools.
  Term select(Operand* where_true, Operand* where_false) const;

  /// As in ONNX, 0 copies a size and -1 takes what is left.
  Term reshape(const std::vector<int64_t>& target) const;
  Term reshape(const Term& target) const;
  Term transpose(const Permutation& permutation) const;
  Term squeeze(const std::vector<int64_t>& axes) const;
  Term unsqueeze(const std::vector<int64_t>& axes) const;
  Term slice(int64_t axis, int64_t begin, int64_t end, int64_t step = 1) const;

  /// Its shape, or the size of one axis, as a list. They fold away where the sizes are known.
  Term sizes() const;
  Term size(int64_t axis) const;

 private:
  Builder* builder_;
  Operand* operand_;
};

Term concat(const std::vector<Term>& parts, int64_t axis);

inline Term operator+(const Term& a, const Term& b) { return a.apply(Binary::Kind::kAdd, b); }
inline Term operator-(const Term& a, const Term& b) { return a.apply(Binary::Kind::kSub, b); }
inline Term operator*(const Term& a, const Term& b) { return a.apply(Binary::Kind::kMul, b); }
inline Term operator/(const Term& a, const Term& b) { return a.apply(Binary::Kind::kDiv, b); }

// Templates, so that a plain integer is no offset to the pointer that a term converts to.
template <class T>
concept Number = std::is_arithmetic_v<T>;

Term operator+(const Term& a, Number auto b) { return a + a.number(b); }
Term operator-(const Term& a, Number auto b) { return a - a.number(b); }
Term operator*(const Term& a, Number auto b) { return a * a.number(b); }
Term operator/(const Term& a, Number auto b) { return a / a.number(b); }

}  // namespace edgewise::ops
