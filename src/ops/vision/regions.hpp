#pragma once

#include "ops/op.hpp"

// Both cut each region of x [N, C, H, W] into a fixed number of bins, and give one number for each bin and channel.

namespace edgewise::ops {

/// Interpolates. Inputs: x, regions [R, 4] as x1, y1, x2, y2, the image of each region [R].
struct RoiAlign {
  enum class Mode { kAverage, kMax };
  enum class Coordinates { kHalfPixel, kOutputHalfPixel };

  Mode mode = Mode::kAverage;
  Coordinates coordinates = Coordinates::kHalfPixel;
  int64_t output_height = 1;
  int64_t output_width = 1;
  int64_t sampling_ratio = 0;  // samples along each axis of a bin, or 0 for one in each pixel
  float spatial_scale = 1;

  static std::string_view name() { return "RoiAlign"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// Rounds to whole pixels. Inputs: x, regions [R, 5] as image, x1, y1, x2, y2.
struct MaxRoiPool {
  Extents pooled_shape = {};  // required
  float spatial_scale = 1;

  static std::string_view name() { return "MaxRoiPool"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static int64_t work(const Inference& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
