#pragma once

#include "ops/term.hpp"

namespace edgewise::ops {

/// The inputs of a node that is being expanded, where codes are followed by their scale and zero point.
class CodedInputs {
 public:
  CodedInputs(Builder& builder, const std::vector<Operand*>& inputs) : builder_(builder), inputs_(inputs) {}

  /// Null where left out.
  Operand* optional(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }

  /// Fails where left out.
  Term operator[](size_t index) const;

  /// Whether it provably has one element.
  bool is_single(size_t index) const;

  /// Fails where it provably has more or fewer.
  void expect_single(size_t index) const;

  /// A scale in float32, ready to broadcast: a scalar, or for a vector with `later_axes` unit axes after it.
  Term scale(size_t index, size_t later_axes = 0) const;

  /// The float32 numbers that the codes at `index` stand for: with one scale, or with one or a vector along `axis`.
  Term numbers(size_t index) const;
  Term numbers_along(size_t index, int64_t axis) const;

  /// Quantizes with the one scale at `index`. The codes have the type of the zero point, or else `dtype`.
  Term codes(const Term& numbers, size_t index, DType dtype) const;

 private:
  Builder& builder_;
  const std::vector<Operand*>& inputs_;
};

/// Applies `work`, which takes its channels first, to data of a known rank that has them last.
Term with_channels_first(const Term& x, FunctionRef<Term(const Term&)> work);

}  // namespace edgewise::ops
