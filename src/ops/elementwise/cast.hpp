#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Converts each element to another type.
struct Cast {
  DType to = DType::kUnknown;

  static std::string_view name() { return "Cast"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// Inputs: x, and a tensor of the type to convert it to.
struct CastLike {
  static std::string_view name() { return "CastLike"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
  bool relayout(Relayout& layout);
};

}  // namespace edgewise::ops
