// LayerNorm as exporters spell it before opset 17: (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon).

#include <algorithm>
#include <array>

#include "ops/nn/normalization.hpp"
#include "ops/nn/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "tensor/movement.hpp"

namespace edgewise::rules {
namespace {

/// The mean of `x` over its last `axes` axes, which are kept.
struct TrailingMean {
  const Value* x;
  int64_t axes;
};

std::optional<TrailingMean> as_trailing_mean(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr || node->input(0) == nullptr || node->input(0)->shape() == nullptr) return std::nullopt;
  const Value* x = node->input(0);
  if (const auto* pool = node->as<ops::GlobalPool>(); pool != nullptr && pool->kind == ops::PoolKind::kAverage) {
    return TrailingMean{x, std::ssize(*x->shape()) - 2};
  }
  const auto* reduce = node->as<ops::Reduce>();
  if (reduce == nullptr || reduce->kind != ops::Reduce::Kind::kMean || !reduce->keepdims) return std::nullopt;
  const Tensor* axes = known_content(node->input(1));
  if (axes == nullptr && node->input(1) != nullptr) return std::nullopt;
  const std::vector<bool> reduced = reduce->reduced_axes(x->shape()->size(), axes);
  if (!std::is_sorted(reduced.begin(), reduced.end())) return std::nullopt;
  return TrailingMean{x, std::count(reduced.begin(), reduced.end(), true)};
}

/// The base, if `value` is a power with that exponent.
const Value* base_of_power(const Value* value, double exponent) {
  const Node* node = value->producer();
  const bool matches = is_kind(node, BinaryKind::kPow) && scalar_beside(node->input(1), node->input(0)) == exponent;
  return matches ? node->input(0) : nullptr;
}

const Value* base_of_square(const Value* value) {
  const Node* node = value->producer();
  if (is_kind(node, BinaryKind::kMul) && node->input(0) == node->input(1)) return node->input(0);
  return base_of_power(value, 2);
}

const Value* under_root(const Value* value) {
  return is_kind(value->producer(), UnaryKind::kSqrt) ? value->producer()->input(0) : base_of_power(value, 0.5);
}

const Value* under_inverse_root(const Value* value) {
  const Node* node = value->producer();
  if (is_kind(node, UnaryKind::kReciprocal)) return under_root(node->input(0));
  if (is_kind(node, BinaryKind::kDiv) && scalar_beside(node->input(0), node->input(1)) == 1) {
    return under_root(node->input(1));
  }
  return base_of_power(value, -0.5);
}

/// Replaces `node`, which is `centred / sqrt(radicand)`, if those are what they are in a LayerNorm.
Outcome replace_quotient(const Node& node, const Value* centred, const Value* radicand, Patch& patch) {
  const Node* difference = centred->producer();
  if (radicand == nullptr || !is_kind(difference, BinaryKind::kSub)) return Outcome::no_match();
  Value* x = difference->input(0);
  // LayerNorm computes in float32, which would lose digits of a float64.
  if (!is_float(x->dtype()) || x->dtype() == DType::kFloat64) return Outcome::no_match();
  const std::optional<AffineStep> epsilon = as_scalar_step(radicand->producer());
  if (!epsilon || epsilon->scale.front() != 1) return Outcome::no_match();
  const std::optional<TrailingMean> mean = as_trailing_mean(difference->input(1));
  const std::optional<TrailingMean> variance = as_trailing_mean(epsilon->x);
  if (!mean || mean->x != x || mean->axes < 1) return Outcome::no_match();
  if (!variance || variance->axes != mean->axes || base_of_square(variance->x) != centred) return Outcome::no_match();
  const auto is_inside = [&](const Use& use) {
    return use.node == &node || use.node == variance->x->producer() ||
           (use.node != nullptr && use.node->op().traits().has_effect);
  };
  const auto is_private = [](const Value* value) { return value->sole_consumer() != nullptr; };
  const std::array<const Value*, 5> steps = {difference->input(1), variance->x, epsilon->x, radicand,
                                             node.input(node.input(0) == centred ? 1 : 0)};
  if (!std::all_of(steps.begin(), steps.end(), is_private) ||
      !std::all_of(centred->uses().begin(), centred->uses().end(), is_inside)) {
    return Outcome::declined("other nodes read its mean or variance, which would then be computed twice");
  }

  const Shape normalized(x->shape()->end() - mean->axes, x->shape()->end());
  if (!is_static(normalized)) return Outcome::declined("LayerNormalization needs a scale, whose size is open here");
  if (product(normalized).value() > kMostUnbackedElements) return Outcome::declined("its scale would be too large");
  Value* ones = patch.constant(broadcast_to(Tensor::scalar(1.0F).cast(x->dtype()), extents_of(normalized)));
  const ops::LayerNorm norm{.axis = -mean->axes, .epsilon = static_cast<float>(epsilon->shift.front())};
  return replace_by(node, patch.add(norm, {x, ones}), patch);
}

Outcome recognise_layer_norm(const Node& node, Patch& patch) {
  if (is_kind(&node, BinaryKind::kDiv)) return replace_quotient(node, node.input(0), under_root(node.input(1)), patch);
  if (!is_kind(&node, BinaryKind::kMul)) return Outcome::no_match();
  const size_t side = under_inverse_root(node.input(1)) != nullptr ? 1 : 0;
  return replace_quotient(node, node.input(1 - side), under_inverse_root(node.input(side)), patch);
}

/// The numbers of a constant in the shape `target`. Nothing where they vary along an axis that `target` lacks.
std::optional<std::vector<double>> spread(const std::vector<double>& numbers, Extents extents, const Extents& target) {
  while (extents.size() > target.size() && extents.front() == 1) {
    extents.erase(extents.begin());
  }
  const auto fits = [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; };
  if (extents.size() > target.size() || !std::equal(extents.rbegin(), extents.rend(), target.rbegin(), fits)) {
    return std::nullopt;
  }
  return broadcast_to(Tensor::of(extents, numbers), target).to_doubles();
}

Outcome arithmetic_into_layer_norm(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Binary>()) return Outcome::no_match();
  const Node* norm = privately_produced_by<ops::LayerNorm>(node.input(node.constant_input(0) != nullptr ? 1 : 0));
  if (norm == nullptr || norm->outputs().size() != 1 || !same_shape(norm->output(), node.output())) {
    return Outcome::no_match();
  }
  const std::optional<AffineStep> step = as_affine_step(&node);
  const Tensor* old_scale = norm->constant_input(1);
  const Tensor* old_bias = norm->constant_input(2);
  if (!step || old_scale == nullptr) return Outcome::no_match();
  const Extents& extents = old_scale->extents();
  if (norm->input(2) != nullptr && (old_bias == nullptr || old_bias->extents() != extents)) return Outcome::no_match();
  const std::optional<std::vector<double>> factors = spread(step->scale, step->extents, extents);
  const std::optional<std::vector<double>> shifts = spread(step->shift, step->extents, extents);
  if (!factors || !shifts) return Outcome::no_match();

  std::vector<double> scale = old_scale->to_doubles();
  std::vector<double> bias = old_bias != nullptr ? old_bias->to_doubles() : std::vector<double>(scale.size(), 0);
  for (size_t i = 0; i < scale.size(); ++i) {
    scale[i] *= (*factors)[i];
    bias[i] = bias[i] * (*factors)[i] + (*shifts)[i];
  }
  const Tensor new_scale = Tensor::from_doubles(old_scale->dtype(), extents, scale);
  const Tensor new_bias = Tensor::from_doubles(old_scale->dtype(), extents, bias);
  if (!is_finite(new_scale) || !is_finite(new_bias)) {
    return Outcome::declined("the folded constants would not be finite");
  }
  Value* bias_input = is_all(new_bias, 0) ? nullptr : patch.constant(new_bias);
  return replace_by(node, patch.add(norm->op(), {norm->input(0), patch.constant(new_scale), bias_input}), patch);
}

}  // namespace

Rules layer_norm_rules() {
  return {
      {"recognise-layer-norm", Exactness::kReassociating, recognise_layer_norm},
      {"arithmetic-into-layer-norm", Exactness::kReassociating, arithmetic_into_layer_norm},
  };
}

}  // namespace edgewise::rules
