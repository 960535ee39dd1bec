#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Repeats one value. Input: the shape.
struct ConstantOfShape {
  Tensor value = Tensor::zeros(DType::kFloat32, {1});

  static std::string_view name() { return "ConstantOfShape"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: start, limit (which is left out), step.
struct Range {
  static std::string_view name() { return "Range"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// The indices of the elements that are not zero, one row for each axis.
struct NonZero {
  static std::string_view name() { return "NonZero"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
