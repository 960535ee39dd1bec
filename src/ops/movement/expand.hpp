#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, shape.
struct Expand {
  static std::string_view name() { return "Expand"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: x, repeats.
struct Tile {
  static std::string_view name() { return "Tile"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

}  // namespace edgewise::ops
