#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Of the square matrices in the last two axes.
struct Determinant {
  static std::string_view name() { return "Det"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
  static int64_t work(const Inference& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
