#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

// What ONNX Runtime's quantizer writes for the operators without weights.

namespace edgewise::ops {

/// A float operator between DequantizeLinear and QuantizeLinear. Each of its inputs is followed by a scale and a zero
/// point, and those of the result come last, or for Concat first.
struct QLinear {
  enum class Kind { kAdd, kAveragePool, kConcat, kGlobalAveragePool, kLeakyRelu, kMul, kSigmoid, kSoftmax, kWhere };

  Kind kind = Kind::kAdd;
  float alpha = 0.01F;
  int64_t axis = -1;
  int64_t opset = 13;  // whose Softmax is meant
  Window window = {};
  bool count_include_pad = false;
  bool channels_last = false;

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

inline constexpr size_t kQLinearKinds = static_cast<size_t>(QLinear::Kind::kWhere) + 1;

/// QuantizeLinear or DequantizeLinear in the domain that has 4-bit and 16-bit codes for every opset.
struct ContribBoundary {
  bool quantizes = true;
  int64_t axis = 1;

  std::string_view name() const;
  void fields(Fields& field) { field("axis", axis); }
  static Traits traits();
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
