#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// ONNX Runtime's four spellings of GELU. Inputs: x, and for two of them a bias that is added first.
struct FusedGelu {
  enum class Kind { kExact, kBiased, kFast, kQuick };

  Kind kind = Kind::kExact;
  float alpha = 1.702F;  // QuickGelu is x * sigmoid(alpha * x)

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
