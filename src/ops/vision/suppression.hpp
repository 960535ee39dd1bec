#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// For each image and class, takes the boxes by falling score, and keeps those that overlap no kept one too much.
/// Inputs: boxes [N, B, 4], scores [N, classes, B], most boxes for a class?, most overlap?, score to exceed?.
/// The result has a row of image, class and box for each.
struct NonMaxSuppression {
  bool center_point_box = false;  // a box is its centre and size, and not two opposite corners

  static std::string_view name() { return "NonMaxSuppression"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  void eval(Evaluation& node) const;
  static int64_t work(const Inference& node);
};

}  // namespace edgewise::ops
