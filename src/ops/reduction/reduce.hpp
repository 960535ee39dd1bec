#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, axes?.
struct Reduce {
  enum class Kind { kL1, kL2, kLogSum, kLogSumExp, kMax, kMean, kMin, kProd, kSum, kSumSquare };

  Kind kind = Kind::kSum;
  bool keepdims = true;
  bool noop_with_empty_axes = false;

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  /// For each axis of x, whether it is reduced. `axes` is null where that input is left out.
  std::vector<bool> reduced_axes(size_t rank, const Tensor* axes) const;
};

}  // namespace edgewise::ops
