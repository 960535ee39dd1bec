#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Reorders axes.
struct Transpose {
  Permutation perm = {};  // empty reverses them; import spells that out where it knows the rank

  static std::string_view name() { return "Transpose"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// Swaps two axes, which may count from the end, and leaves the others.
Permutation swapping_axes(size_t rank, int64_t a, int64_t b);

}  // namespace edgewise::ops
