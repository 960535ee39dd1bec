#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// The functions of one tensor.
struct Unary {
  enum class Kind {
    kAbs,
    kAcos,
    kAcosh,
    kAsin,
    kAsinh,
    kAtan,
    kAtanh,
    kBitwiseNot,
    kCeil,
    kCelu,
    kCos,
    kCosh,
    kElu,
    kErf,
    kExp,
    kFloor,
    kGelu,
    kHardSigmoid,
    kHardSwish,
    kIsInf,
    kIsNaN,
    kLeakyRelu,
    kLog,
    kMish,
    kNeg,
    kNot,
    kReciprocal,
    kRelu,
    kRound,
    kSelu,
    kShrink,
    kSigmoid,
    kSign,
    kSin,
    kSinh,
    kSoftplus,
    kSoftsign,
    kSqrt,
    kSwish,
    kTan,
    kTanh,
    kThresholdedRelu,
  };

  Kind kind = Kind::kRelu;
  float alpha = 0;              // Shrink's lambd too
  float beta = 0;               // Selu's gamma and Shrink's bias too
  bool approximate = false;     // Gelu through tanh
  bool detect_negative = true;  // the infinities that IsInf looks for
  bool detect_positive = true;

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

inline constexpr size_t kUnaryKinds = static_cast<size_t>(Unary::Kind::kThresholdedRelu) + 1;

}  // namespace edgewise::ops
