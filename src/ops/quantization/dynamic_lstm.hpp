#pragma once

#include "ops/recurrent/cell.hpp"

namespace edgewise::ops {

/// An LSTM whose W and R are transposed and stored as codes. Inputs: the eight of LSTM, then the scale and zero point
/// of W, and those of R: one for each direction, or for each column too.
///
/// X is quantized over its range, as in ONNX Runtime. The hidden state stays in float, where ONNX Runtime rounds it to
/// 8 bits at every step.
struct DynamicQuantizeLstm {
  Cell cell = {};

  static std::string_view name() { return "com.microsoft.DynamicQuantizeLSTM"; }
  void fields(Fields& field) { cell.fields(field); }
  static Traits traits() { return {.inputs = {3, 12}, .outputs = {1, 3}, .quant_role = QuantRole::kBoundary}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
