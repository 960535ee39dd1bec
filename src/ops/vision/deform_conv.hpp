#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// A convolution whose taps are moved, and perhaps weighted, anew in each window.
/// Inputs: x [N, C, ...], weights [M, C / group, ...], offsets [N, offset_group * taps * spatial axes, ...], bias? [M],
/// mask? [N, offset_group * taps, ...].
struct DeformConv {
  Window window = {};
  int64_t group = 1;
  int64_t offset_group = 1;

  static std::string_view name() { return "DeformConv"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void write(NodeWriter& node) const;

  /// A GridSample of what each tap reads, and a pointwise Conv over those.
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
