#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// CumSum and CumProd. Inputs: x, axis.
struct Cumulative {
  bool multiplies = false;
  bool exclusive = false;  // each result leaves its own element out
  bool reverse = false;

  std::string_view name() const { return multiplies ? "CumProd" : "CumSum"; }
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
  static bool relayout(Relayout& layout);
};

}  // namespace edgewise::ops
