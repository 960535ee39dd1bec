#pragma once

#include "ops/recurrent/cell.hpp"

namespace edgewise::ops {

/// The LSTM that ONNX Runtime's dynamic quantizer writes. Inputs: the eight of an LSTM, with W and R as codes whose
/// last two axes are swapped, then a scale and a zero point for W and for R, by direction or by direction and column.
///
/// X is quantized over the range that it has in this run. The state stays in float. ONNX Runtime rounds it too, at each
/// step, so the two agree only to about the precision of 8 bits.
struct DynamicQuantizeLstm {
  Cell cell = {};

  static std::string_view name() { return "com.microsoft.DynamicQuantizeLSTM"; }
  void fields(Fields& field) { cell.fields(field); }
  static Traits traits() { return {.inputs = {3, 12}, .outputs = {1, 3}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
