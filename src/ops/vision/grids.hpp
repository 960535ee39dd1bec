#pragma once

#include "ops/op.hpp"

// A grid holds positions in an image, from -1 to 1 along each axis, with the last axis first.

namespace edgewise::ops {

/// Inputs: x [N, C, ...], grid [N, ..., spatial axes].
struct GridSample {
  enum class Mode { kLinear, kCubic, kNearest };
  enum class Padding { kZeros, kBorder, kReflection };

  Mode mode = Mode::kLinear;
  Padding padding_mode = Padding::kZeros;
  bool align_corners = false;

  static std::string_view name() { return "GridSample"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// The grid of an affine map. Inputs: matrices [N, 2, 3] or [N, 3, 4], the shape of the sampled result.
struct AffineGrid {
  bool align_corners = false;

  static std::string_view name() { return "AffineGrid"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
