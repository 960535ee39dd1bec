#include "ops/quantization/dynamic.hpp"

#include <algorithm>

#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/quantization/linear.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::ops {

DynamicQuantize::Parameters DynamicQuantize::parameters_for(float low, float high) {
  constexpr IntegerRange kCodes = {0, 255};
  // ONNX's formula divides by zero for an input of zeros. Any scale serves there, and this is ONNX Runtime's.
  const float scale = high == low ? 1 : (high - low) / kCodes.highest;
  return {scale, static_cast<uint8_t>(round_and_saturate(-low / scale, 0, kCodes))};
}

Traits DynamicQuantize::traits() { return {.outputs = {3, 3}, .since_opset = 11, .quant_role = QuantRole::kBoundary}; }

void DynamicQuantize::infer(Inference& node) {
  node.expect_dtype(0, DType::kFloat32);
  node.set_dtype(DType::kUint8);
  node.output(1).type = {DType::kFloat32, Shape()};
  node.output(2).type = {DType::kUint8, Shape()};
  node.set_shape(node.shape(0));
}

void DynamicQuantize::eval(Evaluation& node) {
  float low = 0;
  float high = 0;
  for (const float value : node.input(0).values<float>()) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const Parameters parameters = parameters_for(low, high);
  const Tensor scale = Tensor::scalar(parameters.scale);
  const Tensor zero_point = Tensor::scalar(parameters.zero_point);
  node.set_output(evaluate(Quantize{}, {node.input(0), scale, zero_point}));
  node.set_output(scale, 1);
  node.set_output(zero_point, 2);
}

}  // namespace edgewise::ops
