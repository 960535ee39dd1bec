#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/layers/layer.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::ops {
namespace {

void check_format(DType dtype, int64_t zero_point, std::string_view what) {
  if (dtype != DType::kFloat32 && !is_8_bit(dtype)) {
    fail("its {} must be float32 or 8-bit, not {}", what, name_of(dtype));
  }
  const IntegerRange range = is_8_bit(dtype) ? range_of(dtype) : IntegerRange{0, 0};
  if (zero_point < range.lowest || zero_point > range.highest) {
    fail("its {} is {} and cannot have the zero point {}", what, name_of(dtype), zero_point);
  }
}

/// An optional input, as one float for each element of the result.
std::vector<float> spread(const Evaluation& node, size_t input, size_t trailing_axes, float absent) {
  const Extents extents = node.output_extents();
  if (!node.has(input)) return std::vector<float>(count_elements(extents), absent);
  Extents padded = node.input(input).extents();
  padded.insert(padded.end(), trailing_axes, 1);
  return broadcast_to(node.input(input).reshaped(padded), extents).to_floats();
}

}  // namespace

bool is_8_bit(DType dtype) { return dtype == DType::kUint8 || dtype == DType::kInt8; }

void Fused::fields(Fields& field) {
  field("input_zero_point", input_zero_point);
  field("residual_zero_point", residual_zero_point);
  field("residual_scale", residual_scale);
  field("activation", activation.kind, Activation::kNames);
  field("alpha", activation.alpha);
  field("beta", activation.beta);
  field("output_dtype", output_dtype);
  field("output_scale", output_scale);
  field("output_zero_point", output_zero_point);
}

void Fused::infer(Inference& node, Shape shape) const {
  check_format(node.dtype(kData), input_zero_point, "input");
  check_format(output_dtype, output_zero_point, "output");
  if (!(output_scale > 0) || !std::isnormal(1 / output_scale)) {
    fail("its output cannot have the scale {}", output_scale);
  }
  if (std::isnan(activation.alpha) || std::isnan(activation.beta)) fail("its activation has a parameter that is NaN");
  for (const size_t input : {kScale, kBias, kResidualScales, kFactors}) {
    if (node.has(input)) node.expect_dtype(input, DType::kFloat32);
  }
  if (node.has(kResidual)) {
    check_format(node.dtype(kResidual), residual_zero_point, "residual");
    node.expect_rank(kResidual, shape.size(), shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Inference::expect_equal(shape[axis], node.shape(kResidual)[axis], "the sizes of the result and the residual");
    }
  }
  node.set_shape(std::move(shape));
}

void Fused::eval(Evaluation& node, std::span<const double> sums, size_t trailing_axes) const {
  const std::vector<float> scale = spread(node, kScale, trailing_axes, 1);
  const std::vector<float> bias = spread(node, kBias, trailing_axes, 0);
  const std::vector<float> residual = spread(node, kResidual, 0, 0);
  const std::vector<float> residual_scales = spread(node, kResidualScales, trailing_axes, residual_scale);
  const std::vector<float> factors = spread(node, kFactors, trailing_axes, 1);
  const float multiplier = is_8_bit(output_dtype) ? 1 / output_scale : 1;
  std::vector<double> results(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    float value = std::fma(static_cast<float>(sums[i]), scale[i], bias[i]);
    if (node.has(kResidual)) {
      value = std::fma(residual[i] - static_cast<float>(residual_zero_point), residual_scales[i], value);
    }
    results[i] = activate(activation, value) * (factors[i] * multiplier);
  }
  if (is_8_bit(output_dtype)) {
    const IntegerRange range = range_of(output_dtype);
    for (double& result : results) {
      result = static_cast<double>(round_and_saturate(result, output_zero_point, range));
    }
  }
  node.set_doubles(results);
}

const Fused* fused_part(const Op& op) {
  if (const auto* conv = op.as<ConvLayer>()) return &conv->fused;
  if (const auto* matmul = op.as<MatMulLayer>()) return &matmul->fused;
  return op.is<AffineLayer>() ? &op.as<AffineLayer>()->fused : nullptr;
}

Op with_fused_part(const Op& layer, const Fused& fused) {
  if (const auto* conv = layer.as<ConvLayer>()) return ConvLayer{conv->window, conv->group, conv->channels_last, fused};
  if (const auto* matmul = layer.as<MatMulLayer>()) return MatMulLayer{matmul->transposed_weights, fused};
  return AffineLayer{fused};
}

}  // namespace edgewise::ops
