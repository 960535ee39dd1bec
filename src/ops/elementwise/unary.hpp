#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// The functions of one tensor.
struct Unary {
  enum class Kind {
    kAbs,
    kCeil,
    kCos,
    kElu,
    kErf,
    kExp,
    kFloor,
    kGelu,
    kHardSigmoid,
    kHardSwish,
    kLeakyRelu,
    kLog,
    kMish,
    kNeg,
    kNot,
    kReciprocal,
    kRelu,
    kRound,
    kSelu,
    kSigmoid,
    kSign,
    kSin,
    kSoftplus,
    kSqrt,
    kSwish,
    kTanh,
  };

  Kind kind = Kind::kRelu;
  float alpha = 0;
  float beta = 0;            // Selu's gamma too
  bool approximate = false;  // Gelu through tanh

  /// With ONNX's default parameters. Swish is SiLU.
  static Unary of(Kind kind);

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

inline constexpr size_t kUnaryKinds = static_cast<size_t>(Unary::Kind::kTanh) + 1;

}  // namespace edgewise::ops
