#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

// The operators that take the p-th root of a sum of p-th powers.

namespace edgewise::ops {

/// That norm of each window.
struct LpPool {
  Window window = {};
  float p = 2;  // an integer since opset 2

  static std::string_view name() { return "LpPool"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// That norm of each channel.
struct GlobalLpPool {
  float p = 2;

  static std::string_view name() { return "GlobalLpPool"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Divides by that norm along `axis`. Zeros stay zeros.
struct LpNorm {
  int64_t axis = -1;
  int64_t p = 2;

  static std::string_view name() { return "LpNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void write(NodeWriter& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Divides by the root mean square over the axes from `axis` on. Inputs: x, scale, whose type the result has.
struct RmsNorm {
  int64_t axis = -1;
  float epsilon = 1e-5F;

  static std::string_view name() { return "RMSNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
