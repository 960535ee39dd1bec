#include <algorithm>
#include <cmath>

#include "ops/elementwise/clip.hpp"
#include "ops/evaluation.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/activations.hpp"
#include "quant/constant_map.hpp"
#include "quant/layer_draft.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

using rules::BinaryKind;
using rules::replace_by;

/// A constant that broadcasts to the result of a layer, as that layer takes it. Nothing where it cannot.
std::optional<Tensor> fitted(const Tensor& constant, const LayerDraft& draft, size_t rank) {
  if (draft.is_affine()) return constant;
  const auto* conv = draft.op.as<ops::ConvLayer>();
  const size_t from_end = conv != nullptr && !conv->channels_last ? rank - 1 : 1;
  if (!varies_only_along(constant, from_end)) return std::nullopt;
  return constant.reshaped({constant.count()});
}

/// Whether the product of two constants would be a huge one, as that of a long row and a long column is.
bool product_outgrows(const Value* own, const Tensor& factor) {
  if (own == nullptr || own->constant() == nullptr) return false;
  const int64_t count = product(broadcast(*own->shape(), shape_of(factor.extents()))).value();
  return count > std::max({kMostUnbackedElements, own->constant()->count(), factor.count()});
}

/// Folds a map into the constant scale and bias of a layer. Returns false, with the draft unchanged, where it cannot.
bool absorb(LayerDraft& draft, const ConstantMap& map, Patch& patch) {
  const size_t rank = map.x->shape()->size();
  const std::optional<Tensor> scale = fitted(map.scale, draft, rank);
  const std::optional<Tensor> shift = fitted(map.shift, draft, rank);
  Value*& own_scale = draft.inputs[ops::kScale];
  Value*& own_bias = draft.inputs[ops::kBias];
  const auto is_computed = [](const Value* value) { return value != nullptr && value->constant() == nullptr; };
  if (!scale || !shift || is_computed(own_bias)) return false;
  if (product_outgrows(own_scale, *scale) || product_outgrows(own_bias, *scale)) return false;
  if (is_computed(own_scale) && !rules::is_all(*scale, 1)) {
    // A gate is far smaller than what it scales.
    const bool is_gate = draft.is_affine() && !same_shape(own_scale, draft.inputs[ops::kData]);
    if (!is_gate || own_bias != nullptr || !rules::is_all(*shift, 0)) return false;
    own_scale = patch.add(ops::Binary{BinaryKind::kMul}, {own_scale, patch.constant(scale->cast(DType::kFloat32))});
    return true;
  }

  const auto times_scale = [&](const Value* own) {
    return evaluate(ops::Binary{BinaryKind::kMul}, {own->constant()->cast(DType::kFloat64), *scale});
  };
  if (own_bias != nullptr || !rules::is_all(*shift, 0)) {
    const Tensor bias =
        own_bias != nullptr ? evaluate(ops::Binary{BinaryKind::kAdd}, {times_scale(own_bias), *shift}) : *shift;
    own_bias = patch.constant(bias.cast(DType::kFloat32));
  }
  if (!rules::is_all(*scale, 1)) {
    own_scale = patch.constant((own_scale != nullptr ? times_scale(own_scale) : *scale).cast(DType::kFloat32));
  }
  return true;
}

/// A constant factor for each channel of a weighted layer, after its residual or its activation.
Outcome fuse_factors(const Node& node, Patch& patch) {
  const std::optional<ConstantMap> map = gives_float32(node) ? constant_map_of(node) : std::nullopt;
  if (!map || !rules::is_all(map->shift, 0) || LayerDraft::extending(map->x, Stage::kResidual)) {
    return Outcome::no_match();
  }
  std::optional<LayerDraft> draft = LayerDraft::extending(map->x, Stage::kFactors);
  const std::optional<Tensor> factors =
      draft && !draft->is_affine() ? fitted(map->scale, *draft, map->x->shape()->size()) : std::nullopt;
  if (!factors) return Outcome::no_match();
  draft->inputs[ops::kFactors] = patch.constant(factors->cast(DType::kFloat32));
  return replace_by(node, draft->add_to(patch), patch);
}

Outcome fuse_constant_map(const Node& node, Patch& patch) {
  const std::optional<ConstantMap> map = gives_float32(node) ? constant_map_of(node) : std::nullopt;
  if (!map) return Outcome::no_match();
  // Folded into a neighbour, an infinity could meet a zero or its opposite.
  const bool is_finite =
      rules::is_finite(map->scale.cast(DType::kFloat32)) && rules::is_finite(map->shift.cast(DType::kFloat32));
  if (!is_finite) return Outcome::declined("its constant is not finite");
  std::optional<LayerDraft> draft = LayerDraft::extending(map->x, Stage::kResidual);
  if (!draft || !absorb(*draft, *map, patch)) {
    draft = LayerDraft::passing(map->x, patch);
    if (!absorb(*draft, *map, patch)) return Outcome::declined("the joint constant would be too large");
  }
  return replace_by(node, draft->add_to(patch), patch);
}

/// A product with a computed factor, such as the gate of a squeeze-and-excite block.
Outcome fuse_product(const Node& node, Patch& patch) {
  if (!is_kind(&node, BinaryKind::kMul) || !gives_float32(node)) return Outcome::no_match();
  const size_t side = same_shape(node.input(0), node.output()) ? 0 : 1;
  if (!same_shape(node.input(side), node.output())) return Outcome::no_match();
  Value* factor = node.input(1 - side);
  LayerDraft draft = LayerDraft::passing(node.input(side), patch);
  Value*& scale = draft.inputs[ops::kScale];
  scale = scale != nullptr ? patch.add(ops::Binary{BinaryKind::kMul}, {factor, scale}) : factor;
  return replace_by(node, draft.add_to(patch), patch);
}

/// Leaves the draft as it is where it cannot take the scale.
void read_residual_as_codes(LayerDraft& draft, const ScaledCodes& residual, Patch& patch) {
  if (residual.scale.count() == 1) {
    draft.fused.residual_scale = residual.scale.to_floats().front();
  } else {
    const std::optional<Tensor> scales = fitted(residual.scale, draft, residual.codes->shape()->size());
    if (draft.is_affine() || !scales) return;
    draft.inputs[ops::kResidualScales] = patch.constant(*scales);
  }
  draft.inputs[ops::kResidual] = residual.codes;
  draft.fused.residual_zero_point = residual.zero_point;
}

Outcome fuse_residual(const Node& node, Patch& patch) {
  if (!is_kind(&node, BinaryKind::kAdd) || !gives_float32(node)) return Outcome::no_match();
  if (!same_shape(node.input(0), node.input(1))) return Outcome::no_match();
  const bool is_doubling = node.input(0) == node.input(1);
  // Best is a weighted layer, which then needs no pass of its own.
  const auto merit = [&](size_t input) {
    const std::optional<LayerDraft> draft = LayerDraft::extending(node.input(input), Stage::kResidual);
    return !draft ? 0 : draft->is_affine() ? 1 : 2;
  };
  const size_t side = merit(1) > merit(0) ? 1 : 0;
  LayerDraft draft = is_doubling ? LayerDraft::passing(node.input(0), patch)
                                 : LayerDraft::after(node.input(side), Stage::kResidual, patch);
  draft.inputs[ops::kResidual] = node.input(1 - side);
  if (const std::optional<ScaledCodes> scaled = as_scaled_codes(node.input(1 - side))) {
    read_residual_as_codes(draft, *scaled, patch);
  }
  return replace_by(node, draft.add_to(patch), patch);
}

Outcome fuse_activation(const Node& node, Patch& patch) {
  const std::optional<Activation> activation = gives_float32(node) ? activation_of(node) : std::nullopt;
  if (!activation || std::isnan(activation->alpha) || std::isnan(activation->beta)) return Outcome::no_match();
  LayerDraft draft = LayerDraft::after(node.input(0), Stage::kActivation, patch);
  draft.fused.activation = *activation;
  return replace_by(node, draft.add_to(patch), patch);
}

/// Exporters of narrower codes write a Clip between QuantizeLinear and DequantizeLinear.
Outcome clamp_codes(const Node& node, Patch& patch) {
  const bool clips_codes = node.op().is<ops::Clip>() && ops::is_8_bit(node.output()->dtype());
  const std::optional<Activation> clamp = clips_codes ? clamp_of(node) : std::nullopt;
  if (!clamp) return Outcome::no_match();
  const ops::AffineLayer layer{{.activation = *clamp, .output_dtype = node.output()->dtype()}};
  return replace_by(node, patch.add(layer, {node.input(0)}), patch);
}

/// One that follows no layer stays, and divides as ONNX says: inputs often lie exactly on its ties.
Outcome fuse_quantize(const Node& node, Patch& patch) {
  const std::optional<Grid> grid = node.op().is<ops::Quantize>() ? grid_of(&node) : std::nullopt;
  if (!grid || !(LayerDraft::extending(node.input(0), Stage::kQuantize) || as_coded(node.input(0)))) {
    return Outcome::no_match();
  }
  LayerDraft draft = LayerDraft::after(node.input(0), Stage::kQuantize, patch);
  draft.fused.output_dtype = grid->dtype;
  draft.fused.output_scale = grid->scale;
  draft.fused.output_zero_point = grid->zero_point;
  return replace_by(node, draft.add_to(patch), patch);
}

Outcome dequantize_constant(const Node& node, Patch& patch) {
  const std::optional<Tensor> numbers =
      node.op().is<ops::Dequantize>() ? constant_content(node.output()) : std::nullopt;
  return numbers ? replace_by(node, patch.constant(*numbers), patch) : Outcome::no_match();
}

}  // namespace

Rules fusion_rules() {
  return {
      {"dequantize-constant", Exactness::kBitExact, dequantize_constant},
      {"fuse-factors", Exactness::kReassociating, fuse_factors},
      {"fuse-constant-map", Exactness::kReassociating, fuse_constant_map},
      {"fuse-product", Exactness::kReassociating, fuse_product},
      {"fuse-residual", Exactness::kReassociating, fuse_residual},
      {"fuse-activation", Exactness::kReassociating, fuse_activation},
      {"clamp-codes", Exactness::kBitExact, clamp_codes},
      {"fuse-quantize", Exactness::kReassociating, fuse_quantize},
  };
}

}  // namespace edgewise
