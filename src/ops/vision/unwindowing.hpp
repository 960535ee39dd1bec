#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

// The operators that put what windows took from an image back in its place.

namespace edgewise::ops {

/// Adds up the windows. Inputs: x [N, C * taps, windows], the image's spatial sizes, the kernel's.
struct Col2Im {
  Window window = {};  // without its kernel

  static std::string_view name() { return "Col2Im"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Puts each maximum where MaxPool found it, among zeros. Inputs: x, indices, the shape of the result?.
/// The indices count through the result, as those of a MaxPool over that shape do.
struct MaxUnpool {
  Window window = {};

  static std::string_view name() { return "MaxUnpool"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void eval(Evaluation& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
