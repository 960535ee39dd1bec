#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Converts each element to another type.
struct Cast {
  DType to = DType::kUnknown;

  static std::string_view name() { return "Cast"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
