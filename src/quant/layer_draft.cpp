#include "quant/layer_draft.hpp"

#include "ops/elementwise/cast.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

Stage last_stage(const Node& layer, const ops::Fused& fused) {
  if (fused.output_dtype != DType::kFloat32) return Stage::kQuantize;
  if (layer.input(ops::kFactors) != nullptr) return Stage::kFactors;
  if (fused.activation.kind != Activation::Kind::kNone) return Stage::kActivation;
  if (layer.input(ops::kResidual) != nullptr) return Stage::kResidual;
  if (layer.input(ops::kBias) != nullptr) return Stage::kBias;
  return layer.input(ops::kScale) != nullptr ? Stage::kScale : Stage::kSum;
}

}  // namespace

std::optional<ScaledCodes> as_scaled_codes(const Value* value) {
  if (const std::optional<Coded> coded = as_coded(value)) {
    return ScaledCodes{coded->codes, coded->grid.zero_point, Tensor::scalar(coded->grid.scale)};
  }
  const Node* node = value->producer();
  if (node == nullptr || value->dtype() != DType::kFloat32) return std::nullopt;
  const auto* affine = node->as<ops::AffineLayer>();
  if ((affine == nullptr && !node->op().is<ops::Cast>()) || !ops::is_8_bit(node->input(0)->dtype())) {
    return std::nullopt;
  }
  if (affine == nullptr) return ScaledCodes{node->input(0), 0, Tensor::scalar(1.0F)};
  const Tensor* scale = node->constant_input(ops::kScale);
  if (scale == nullptr || last_stage(*node, affine->fused) != Stage::kScale) return std::nullopt;
  return ScaledCodes{node->input(ops::kData), affine->fused.input_zero_point, *scale};
}

std::optional<LayerDraft> LayerDraft::extending(const Value* value, Stage stage) {
  const Node* layer = rules::private_producer(value);
  const ops::Fused* fused = layer != nullptr ? ops::fused_part(layer->op()) : nullptr;
  if (fused == nullptr || last_stage(*layer, *fused) >= stage) return std::nullopt;
  LayerDraft draft{layer->op(), *fused, layer->inputs()};
  draft.inputs.resize(ops::kLayerInputCount, nullptr);
  return draft;
}

LayerDraft LayerDraft::passing(Value* value, Patch& patch) {
  LayerDraft draft{ops::AffineLayer{}, {}, std::vector<Value*>(ops::kLayerInputCount, nullptr)};
  draft.inputs[ops::kData] = value;
  if (const std::optional<ScaledCodes> scaled = as_scaled_codes(value)) {
    draft.inputs[ops::kData] = scaled->codes;
    draft.inputs[ops::kScale] = patch.constant(scaled->scale);
    draft.fused.input_zero_point = scaled->zero_point;
  }
  return draft;
}

LayerDraft LayerDraft::after(Value* value, Stage stage, Patch& patch) {
  const std::optional<LayerDraft> draft = extending(value, stage);
  return draft ? *draft : passing(value, patch);
}

}  // namespace edgewise
