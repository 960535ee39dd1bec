#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, scale, zero_point?.
struct Quantize {
  int64_t axis = 1;
  int64_t block_size = 0;
  DType output_dtype = DType::kUnknown;
  DType precision = DType::kUnknown;
  bool saturate = true;  // for 8-bit floats; other codes always do

  static std::string_view name() { return "QuantizeLinear"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);

  /// The float type in which it divides: `precision`, or else that of the scale.
  DType division_dtype(DType scale) const;
};

/// Inputs: codes, scale, zero_point?.
struct Dequantize {
  int64_t axis = 1;
  int64_t block_size = 0;
  DType output_dtype = DType::kUnknown;  // that of the scale, unless given

  static std::string_view name() { return "DequantizeLinear"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

}  // namespace edgewise::ops
