#include "ops/elementwise/binary.hpp"
#include "ops/layers/layer.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

/// The inputs of the layer, as far as its scale. The factors stay floats unless both are codes.
std::vector<Value*> factors_of(const Node& node, float alpha, ops::Fused& fused, Patch& patch) {
  std::vector<Value*> inputs(ops::kLayerInputCount, nullptr);
  const std::optional<Coded> data = as_coded(node.input(0));
  std::optional<CodedWeights> weights = data ? coded_weights(node) : std::nullopt;
  const Dim products = products_per_sum(node);
  if (!weights || (products.is_static() && products.value() > ops::kMostIntegerProducts)) {
    const std::optional<Tensor> stored = constant_content(node.input(1));
    inputs[ops::kData] = node.input(0);
    inputs[ops::kWeights] = stored && node.constant_input(1) == nullptr ? patch.constant(*stored) : node.input(1);
    if (alpha != 1) inputs[ops::kScale] = patch.constant(Tensor::scalar(alpha));
    return inputs;
  }
  for (float& scale : weights->scales) {
    scale *= data->grid.scale * alpha;
  }
  fused.input_zero_point = data->grid.zero_point;
  inputs[ops::kData] = data->codes;
  inputs[ops::kWeights] = weights->codes;
  if (!ops::is_8_bit(weights->codes->dtype())) {
    inputs[ops::kWeights] = patch.constant(weights->codes->constant()->cast(DType::kInt8));
    if (weights->zero_points) weights->zero_points = weights->zero_points->cast(DType::kInt8);
  }
  if (weights->zero_points) inputs[ops::kWeightZeroPoints] = patch.constant(*weights->zero_points);
  inputs[ops::kScale] = patch.constant(Tensor::list(weights->scales));
  return inputs;
}

bool can_be_layer(const Node& node) {
  return output_channel_axis(node) && node.output()->dtype() == DType::kFloat32 && node.input(1)->shape() != nullptr;
}

Outcome conv_to_layer(const Node& node, Patch& patch) {
  const auto* conv = node.as<ops::Conv>();
  if (conv == nullptr || !can_be_layer(node)) return Outcome::no_match();
  ops::ConvLayer layer{conv->window, conv->group};
  std::vector<Value*> inputs = factors_of(node, 1, layer.fused, patch);
  if (node.input(2) != nullptr) {
    const std::optional<Tensor> bias = constant_content(node.input(2));
    inputs[ops::kBias] = bias ? patch.constant(*bias) : node.input(2);
  }
  return rules::replace_by(node, patch.add(layer, inputs), patch);
}

/// The addend of a Gemm becomes a node of its own, which fusion takes back as a bias or a residual.
Outcome matmul_to_layer(const Node& node, Patch& patch) {
  const bool is_product = node.op().is<ops::MatMul>() || node.op().is<ops::Gemm>();
  if (!is_product || !can_be_layer(node)) return Outcome::no_match();
  const ops::Gemm gemm = node.op().is<ops::Gemm>() ? *node.as<ops::Gemm>() : ops::Gemm{};
  ops::MatMulLayer layer{.transposed_weights = gemm.trans_b};
  std::vector<Value*> inputs = factors_of(node, gemm.alpha, layer.fused, patch);
  if (gemm.trans_a) inputs[ops::kData] = patch.add(ops::Transpose{{1, 0}}, {inputs[ops::kData]});
  Value* result = patch.add(layer, inputs);

  if (Value* addend = node.input(2); addend != nullptr && gemm.beta != 0) {
    if (gemm.beta != 1) {
      addend = patch.add(ops::Binary{ops::Binary::Kind::kMul}, {addend, patch.constant(Tensor::scalar(gemm.beta))});
    }
    result = patch.add(ops::Binary{ops::Binary::Kind::kAdd}, {result, addend});
  }
  return rules::replace_by(node, result, patch);
}

}  // namespace

// An integer layer sums exactly, where the float one that it stands for rounds at every step.
Rules layer_rules() {
  return {
      {"conv-to-layer", Exactness::kReassociating, conv_to_layer},
      {"matmul-to-layer", Exactness::kReassociating, matmul_to_layer},
  };
}

}  // namespace edgewise
