#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// The functions of two tensors that broadcast. Min, Max, Sum and Mean take any number.
struct Binary {
  enum class Kind {
    kAdd,
    kAnd,
    kBitShift,
    kBitwiseAnd,
    kBitwiseOr,
    kBitwiseXor,
    kDiv,
    kEqual,
    kGreater,
    kGreaterOrEqual,
    kLess,
    kLessOrEqual,
    kMax,
    kMean,
    kMin,
    kMod,
    kMul,
    kOr,
    kPow,
    kPRelu,
    kSub,
    kSum,
    kXor,
  };

  enum class Direction { kLeft, kRight };

  Kind kind = Kind::kAdd;
  bool fmod = false;                       // Mod takes the sign of the dividend
  Direction direction = Direction::kLeft;  // of BitShift

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

inline constexpr size_t kBinaryKinds = static_cast<size_t>(Binary::Kind::kXor) + 1;

}  // namespace edgewise::ops
