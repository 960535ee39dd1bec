#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, pads (all beginnings, then all ends; negative ones crop), value?, axes?.
struct Pad {
  enum class Mode { kConstant, kReflect, kEdge, kWrap };

  Mode mode = Mode::kConstant;

  static std::string_view name() { return "Pad"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  /// For each entry of each axis, the one that it copies, or -1 for the constant. Empty for an axis without pads.
  std::vector<std::vector<int64_t>> sources(const Extents& extents, const Tensor& pads, const Tensor* axes) const;
};

}  // namespace edgewise::ops
