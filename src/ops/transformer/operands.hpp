#pragma once

#include "ops/term.hpp"

namespace edgewise::ops {

/// The inputs of a composite as terms, with the checks that its expansion starts with.
class Operands {
 public:
  /// Fails on an input that is no tensor.
  Operands(Builder& builder, const std::vector<Operand*>& inputs);

  bool has(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }

  /// Fails for an input that was left out.
  Term operator[](size_t index) const;

  bool have_ranks() const;

  /// These need `have_ranks`. `name` is what the specification calls the input.
  Term of_rank(size_t index, std::string_view name, size_t least, size_t most) const;
  Term of_rank(size_t index, std::string_view name, size_t rank) const { return of_rank(index, name, rank, rank); }

 private:
  Builder* builder_;
  std::vector<Operand*> inputs_;
};

// For terms of known rank. A size is a list of one int64: a constant where it can be, so that old opsets can write
// what is built from it.

inline size_t rank_of(const Term& x) { return x->shape()->size(); }
inline const Dim& dim_of(const Term& x, size_t axis) { return x->shape()->at(axis); }

Term size_along(const Term& x, size_t axis);

/// Unlike Reshape's, these sizes mean themselves, 0 included.
Term with_sizes(const Term& x, const std::vector<Term>& sizes);

}  // namespace edgewise::ops
