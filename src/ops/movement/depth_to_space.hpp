#pragma once

#include "ops/op.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {

/// Spreads channels over blocks of pixels. PyTorch's pixel shuffle is the mode CRD.
struct DepthToSpace {
  enum class Mode { kDcr, kCrd };

  int64_t blocksize = 1;
  Mode mode = Mode::kDcr;
  bool channels_last = false;  // set by `relayout`; ONNX cannot say it

  static std::string_view name() { return "DepthToSpace"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
  bool relayout(Relayout& layout);

  /// What it reads of a tensor of `extents`: six axes, which then merge into four.
  StridedView view(const Extents& extents) const;
};

/// Gathers blocks of pixels into channels.
struct SpaceToDepth {
  int64_t blocksize = 1;
  bool channels_last = false;

  static std::string_view name() { return "SpaceToDepth"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  StridedView view(const Extents& extents) const;
};

}  // namespace edgewise::ops
