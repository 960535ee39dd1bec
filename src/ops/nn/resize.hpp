#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// One output position of a resized axis: a weighted sum of input positions. Empty where it is extrapolated.
struct ResizeTap {
  int64_t index = 0;
  double weight = 1;
};
using ResizeAxis = std::vector<std::vector<ResizeTap>>;

/// Inputs: x, roi?, scales?, sizes?. It also reads Upsample.
struct Resize {
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixelForNn,
    kTfCropAndResize
  };
  enum class Nearest { kRoundPreferFloor, kRoundPreferCeil, kFloor, kCeil };
  enum class AspectRatio { kStretch, kNotLarger, kNotSmaller };

  Mode mode = Mode::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Nearest nearest_mode = Nearest::kRoundPreferFloor;
  AspectRatio aspect_ratio = AspectRatio::kStretch;
  std::vector<int64_t> axes = {};
  float cubic_coeff_a = -0.75F;
  float extrapolation_value = 0;
  bool exclude_outside = false;
  bool antialias = false;

  static std::string_view name() { return "Resize"; }
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  /// The axes that roi, scales and sizes speak of, counted from zero.
  std::vector<size_t> listed_axes(size_t rank) const;

  /// Resizing is separable. These are its taps along every axis of a tensor of `extents`; inputs left out are null.
  std::vector<ResizeAxis> taps(const Extents& extents, const Tensor* roi, const Tensor* scales,
                               const Tensor* sizes) const;
};

}  // namespace edgewise::ops
