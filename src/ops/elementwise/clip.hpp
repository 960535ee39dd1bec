#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, min?, max?.
struct Clip {
  static std::string_view name() { return "Clip"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
