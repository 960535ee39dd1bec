#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Joins its inputs along an axis.
struct Concat {
  int64_t axis = 0;

  static std::string_view name() { return "Concat"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// Inputs: x, sizes?. Without sizes the parts are equal, but for a shorter last one.
struct Split {
  int64_t axis = 0;

  static std::string_view name() { return "Split"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
