#pragma once

#include "ops/op.hpp"

// Operators whose results are "on" at some positions, and "off" at the others.

namespace edgewise::ops {

/// Inputs: indices, depth, the two values [off, on]. An index that is out of range turns nothing on.
struct OneHot {
  int64_t axis = -1;

  static std::string_view name() { return "OneHot"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// 1 at the first largest element along an axis, and 0 elsewhere.
struct Hardmax {
  int64_t axis = -1;
  bool flatten = false;  // over `axis` and all later axes at once, as before opset 13

  static std::string_view name() { return "Hardmax"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Zeroes each matrix on one side of the diagonal that lies k columns to the right. Inputs: x, k?.
struct Trilu {
  bool upper = true;

  static std::string_view name() { return "Trilu"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  void eval(Evaluation& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// A matrix in the shape of its input, with ones on the diagonal that lies k columns to the right.
struct EyeLike {
  DType dtype = DType::kUnknown;  // that of the input
  int64_t k = 0;

  static std::string_view name() { return "EyeLike"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
