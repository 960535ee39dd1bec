#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, indices.
struct Gather {
  int64_t axis = 0;

  static std::string_view name() { return "Gather"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

/// The entries of `source` at `positions` along `axis`. A position of -1 gives an entry that is all `fill`, which then
/// is one element of the same type. The others must be in range.
Tensor gathered(const Tensor& source, size_t axis, std::span<const int64_t> positions, const Tensor* fill = nullptr);

}  // namespace edgewise::ops
