#include "targets/common/attention_fusion.hpp"

#include <algorithm>
#include <numeric>

#include "ops/elementwise/where.hpp"
#include "ops/layers/attention.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/softmax.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

using ops::AttentionLayer;

bool is_computed_matrix(const Value* value) {
  return value->constant() == nullptr && value->dtype() == DType::kFloat32 && value->shape() != nullptr &&
         value->shape()->size() >= 2;
}

/// Stored weights are better off packed once, in a MatMulLayer.
bool multiplies_activations(const Node* node) {
  return node != nullptr && node->op().is<ops::MatMulLayer>() && is_computed_matrix(node->input(ops::kWeights)) &&
         node->input(ops::kData)->shape() != nullptr && node->input(ops::kData)->shape()->size() >= 2;
}

/// `x`, where the value is Where(IsNaN(x), 0, x) and nothing else reads `x`.
Value* before_zeroing(const Value* value) {
  const Node* where = privately_produced_by<ops::Where>(value);
  if (where == nullptr || scalar_of(where->input(1)) != 0.0) return nullptr;
  Value* x = where->input(2);
  const Node* test = rules::private_producer(where->input(0));
  const bool tests_x = is_kind(test, rules::UnaryKind::kIsNaN) && test->input(0) == x;
  return tests_x && x->uses().size() == 2 && same_shape(x, value) ? x : nullptr;
}

struct Scores {
  const Node* product;
  float scale;
  Value* mask;
};

std::optional<Scores> as_product(const Value* value) {
  const Node* product = rules::private_producer(value);
  if (!multiplies_activations(product)) return std::nullopt;
  const ops::Fused& fused = product->as<ops::MatMulLayer>()->fused;
  if (fused.activation.kind != Activation::Kind::kNone || product->inputs().size() > ops::kResidual + 1) {
    return std::nullopt;
  }
  const std::optional<double> scale =
      product->input(ops::kScale) != nullptr ? scalar_of(product->input(ops::kScale)) : 1;
  // Either may be the mask.
  Value* bias = product->input(ops::kBias);
  Value* residual = product->input(ops::kResidual);
  const bool is_plain_residual =
      residual == nullptr || (residual->dtype() == DType::kFloat32 && fused.residual_scale == 1);
  if (!scale || !is_plain_residual || (bias != nullptr && residual != nullptr)) return std::nullopt;
  return Scores{product, static_cast<float>(*scale), bias != nullptr ? bias : residual};
}

std::optional<Scores> as_scores(const Value* value) {
  const Node* node = rules::private_producer(value);
  std::vector<std::pair<Value*, Value*>> sums;  // the product, and the mask
  if (is_kind(node, rules::BinaryKind::kAdd)) {
    sums = {{node->input(0), node->input(1)}, {node->input(1), node->input(0)}};
  }
  if (const auto* affine = node != nullptr ? node->as<ops::AffineLayer>() : nullptr) {
    const bool only_adds = node->inputs().size() == ops::kBias + 1 && node->input(ops::kScale) == nullptr &&
                           affine->fused.activation.kind == Activation::Kind::kNone;
    if (only_adds) sums = {{node->input(ops::kData), node->input(ops::kBias)}};
  }
  for (const auto& [product, mask] : sums) {
    const std::optional<Scores> scores = as_product(product);
    const bool fits = scores && scores->mask == nullptr && product != mask && same_shape(product, value);
    if (fits) return Scores{scores->product, scores->scale, mask};
  }
  return as_product(value);
}

/// Reads through a Transpose, and gives its axes. The kernel needs the rows of the queries to be dense.
Value* untransposed(const Node& product, size_t input, Permutation& axes) {
  Value* operand = product.input(input);
  const size_t last = operand->shape()->size() - 1;
  axes.resize(last + 1);
  std::iota(axes.begin(), axes.end(), 0);
  if (const Node* transpose = produced_by<ops::Transpose>(operand)) {
    const Permutation& perm = transpose->as<ops::Transpose>()->perm;
    if (!perm.empty() && (input != ops::kData || perm.back() == axes.back())) {
      axes = perm;
      operand = transpose->input(0);
    }
  }
  if (input == ops::kWeights && product.as<ops::MatMulLayer>()->transposed_weights) {
    std::swap(axes[last - 1], axes[last]);
  }
  return operand;
}

Outcome fuse_attention(const Node& node, Patch& patch) {
  if (!multiplies_activations(&node)) return Outcome::no_match();
  const Value* zeroed = before_zeroing(node.input(ops::kData));
  const Node* softmax = zeroed != nullptr ? produced_by<ops::Softmax>(zeroed)
                                          : privately_produced_by<ops::Softmax>(node.input(ops::kData));
  if (softmax == nullptr || softmax->as<ops::Softmax>()->log) return Outcome::no_match();
  const size_t rank = node.input(ops::kData)->shape()->size();
  if (normalize_axis(softmax->as<ops::Softmax>()->axis, rank) != rank - 1) return Outcome::no_match();
  const std::optional<Scores> scores = as_scores(softmax->input(0));
  if (!scores) return Outcome::no_match();

  AttentionLayer layer{
      .score_scale = scores->scale, .zeroes_nan = zeroed != nullptr, .fused = node.as<ops::MatMulLayer>()->fused};
  std::vector<Value*> inputs = node.inputs();
  inputs.resize(AttentionLayer::kKeys + 1);
  inputs[ops::kData] = untransposed(*scores->product, ops::kData, layer.query_axes);
  inputs[AttentionLayer::kKeys] = untransposed(*scores->product, ops::kWeights, layer.key_axes);
  inputs[ops::kWeights] = untransposed(node, ops::kWeights, layer.value_axes);
  if (scores->mask != nullptr) inputs.push_back(scores->mask);
  return rules::replace_by(node, patch.add(layer, std::move(inputs)), patch);
}

}  // namespace

Rule attention_rule() { return {"fuse-attention", Exactness::kReassociating, fuse_attention}; }

}  // namespace edgewise
