#include "quant/layer_draft.hpp"

#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

Stage last_stage(const Node& layer, const ops::Fused& fused) {
  if (fused.output_dtype != DType::kFloat32) return Stage::kQuantize;
  if (fused.activation.kind != Activation::Kind::kNone) return Stage::kActivation;
  if (layer.input(ops::kResidual) != nullptr) return Stage::kResidual;
  if (layer.input(ops::kBias) != nullptr) return Stage::kBias;
  return layer.input(ops::kScale) != nullptr ? Stage::kScale : Stage::kSum;
}

}  // namespace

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
  if (const std::optional<Coded> coded = as_coded(value)) {
    draft.inputs[ops::kData] = coded->codes;
    draft.inputs[ops::kScale] = patch.constant(Tensor::scalar(coded->grid.scale));
    draft.fused.input_zero_point = coded->grid.zero_point;
  }
  return draft;
}

LayerDraft LayerDraft::after(Value* value, Stage stage, Patch& patch) {
  const std::optional<LayerDraft> draft = extending(value, stage);
  return draft ? *draft : passing(value, patch);
}

}  // namespace edgewise
