#include "ops/contrib/quantized_lstm.hpp"

#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kLstmInputs = 8;

/// W or R, as an LSTM takes it. Its zero point follows its scale among the inputs.
Term float_weights(const Operands& operands, std::string_view name, size_t codes, size_t scale) {
  const auto by_column = [&](size_t index) {
    return operands.of_rank(index, "a scale or zero point", 1, 2).cast(DType::kFloat32).reshape({0, 1, -1});
  };
  const Term centred = operands.of_rank(codes, name, 3).cast(DType::kFloat32) - by_column(scale + 1);
  return (centred * by_column(scale)).transpose({0, 2, 1});
}

}  // namespace

std::vector<Operand*> DynamicQuantizeLstm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (!operands.have_ranks()) return {};
  std::vector<Operand*> lstm_inputs = inputs;
  lstm_inputs.resize(kLstmInputs);
  lstm_inputs[0] = builder.build(Dequantize{}, builder.build_all(DynamicQuantize{}, {inputs[0]}, 3));
  lstm_inputs[1] = float_weights(operands, "W", 1, kLstmInputs);
  lstm_inputs[2] = float_weights(operands, "R", 2, kLstmInputs + 2);
  return builder.build_all(Recurrent{cell}, lstm_inputs, cell.most_outputs());
}

}  // namespace edgewise::ops
