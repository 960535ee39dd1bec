#include "ops/quantization/dynamic_lstm.hpp"

#include "base/error.hpp"
#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kW, kR, kWScale = 8, kRScale = 10 };

/// As LSTM takes them. The zero point follows the scale.
Term float_weights(const Operands& given, size_t index, size_t scale_index, int64_t directions) {
  if (!is_integer(given[index]->dtype())) {
    fail("input {} must hold integer codes, but is {}", index, name_of(given[index]->dtype()));
  }
  const auto by_row = [&](size_t parameter) {
    return given[parameter].cast(DType::kFloat32).reshape({directions, -1, 1});
  };
  const Term codes = given[index].transpose({0, 2, 1}).cast(DType::kFloat32);
  const Term steps = codes - by_row(scale_index + 1);
  return steps * by_row(scale_index);
}

}  // namespace

std::vector<Operand*> DynamicQuantizeLstm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands given(builder, inputs);
  std::vector<Operand*> operands = inputs;
  operands.resize(kWScale);
  operands[kData] = builder.build(Dequantize{}, builder.build_all(DynamicQuantize{}, {given[kData]}, 3));
  operands[kW] = float_weights(given, kW, kWScale, cell.directions());
  operands[kR] = float_weights(given, kR, kRScale, cell.directions());
  return builder.build_all(Recurrent{cell}, operands, cell.most_outputs());
}

}  // namespace edgewise::ops
