#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, indices.
struct Gather {
  int64_t axis = 0;

  static std::string_view name() { return "Gather"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
