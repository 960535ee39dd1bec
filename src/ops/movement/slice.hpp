#pragma once

#include "ops/op.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {

/// Inputs: x, starts, ends, axes?, steps?.
struct Slice {
  static std::string_view name() { return "Slice"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

/// What a Slice reads of a tensor of `extents`. `axes` and `steps` may be null.
StridedView slice_view(const Extents& extents, const Tensor& starts, const Tensor& ends, const Tensor* axes,
                       const Tensor* steps);

}  // namespace edgewise::ops
