#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// The oldest opset that has an element type.
int first_opset_with(DType dtype);

/// How numbers become 8-bit floats. Other types ignore it.
struct Float8Rounding {
  enum class Mode { kUp, kDown, kNearest };

  bool saturate = true;
  Mode round_mode = Mode::kUp;  // for the type that holds only powers of two

  void fields(Fields& field);
};

/// Converts each element to another type.
struct Cast {
  DType to = DType::kUnknown;
  Float8Rounding float8 = {};

  static std::string_view name() { return "Cast"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// Inputs: x, and a tensor of the type to convert it to.
struct CastLike {
  Float8Rounding float8 = {};

  static std::string_view name() { return "CastLike"; }
  void fields(Fields& field) { float8.fields(field); }
  static Traits traits();
  void infer(Inference& node) const;
  static void write(NodeWriter& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
  bool relayout(Relayout& layout);
};

/// Reads the bits of each element as another type of the same width.
struct BitCast {
  DType to = DType::kUnknown;

  static std::string_view name() { return "BitCast"; }
  void fields(Fields& field) { field("to", to); }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
