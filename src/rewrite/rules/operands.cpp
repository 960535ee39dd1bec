#include "rewrite/rules/operands.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/movement/identity.hpp"
#include "ops/nn/normalization.hpp"

namespace edgewise::rules {
namespace {

/// The input of a node of two that is constant, preferring the second.
std::optional<size_t> constant_side(const Node* node) {
  if (node == nullptr || !node->op().is<ops::Binary>() || node->inputs().size() != 2) return std::nullopt;
  if (node->constant_input(1) != nullptr) return 1;
  if (node->constant_input(0) != nullptr) return 0;
  return std::nullopt;
}

/// The axes of `longer` that are not in `shorter`, if they all have the size 1.
std::optional<std::vector<int64_t>> further_unit_axes(const Shape& longer, const Shape& shorter) {
  std::vector<int64_t> axes;
  size_t matched = 0;
  for (size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(static_cast<int64_t>(axis));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

}  // namespace

const Node* private_producer(const Value* value) {
  return value != nullptr && value->sole_consumer() != nullptr ? value->producer() : nullptr;
}

const Tensor* known_content(const Value* value) {
  return value != nullptr && value->fact().constant ? &*value->fact().constant : nullptr;
}

bool is_reshaping(const Node* node) {
  if (node == nullptr || node->outputs().size() != 1 || node->op().is<ops::Dropout>()) return false;
  const Traits traits = node->op().traits();
  return traits.is_view && !traits.has_effect && node->output()->type().is_tensor() &&
         node->output()->dtype() == node->input(0)->dtype();
}

std::optional<std::vector<int64_t>> constant_target(const Shape* from, const Shape& to) {
  std::vector<int64_t> target;
  size_t inferred = 0;
  bool may_be_empty = false;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const Dim& size = to[axis];
    if (size.is_static() && size.value() > 0) {
      target.push_back(size.value());
    } else if (from != nullptr && axis < from->size() && (*from)[axis] == size) {
      target.push_back(0);
      may_be_empty = may_be_empty || !(size - 1).is_non_negative();
    } else {
      target.push_back(-1);
      ++inferred;
    }
  }
  // Nothing tells what -1 stands for once another size is zero.
  if (inferred > 1 || (inferred == 1 && may_be_empty)) return std::nullopt;
  return target;
}

Value* reshaped(Patch& patch, Value* value, const Shape& to) {
  if (value->shape() != nullptr && *value->shape() == to) return value;
  const auto add = [&](const Op& op, const std::vector<int64_t>& steering) {
    return patch.add(op, {value, patch.constant(Tensor::list(steering))});
  };
  if (const auto target = constant_target(value->shape(), to)) return add(ops::Reshape{}, *target);
  if (value->shape() == nullptr) return nullptr;
  if (const auto axes = further_unit_axes(to, *value->shape())) return add(ops::Unsqueeze{}, *axes);
  if (const auto axes = further_unit_axes(*value->shape(), to)) return add(ops::Squeeze{}, *axes);
  return nullptr;
}

std::optional<double> scalar_beside(const Value* constant, const Value* other) {
  const std::optional<double> number = scalar_of(constant);
  if (!number) return std::nullopt;
  const size_t least_rank = other->shape() != nullptr ? other->shape()->size() : 0;
  return constant->constant()->rank() <= least_rank ? number : std::nullopt;
}

std::optional<AffineStep> as_affine_step(const Node* node) {
  const std::optional<size_t> side = constant_side(node);
  if (!side || !is_float(node->output()->dtype())) return std::nullopt;
  const BinaryKind kind = node->as<ops::Binary>()->kind;
  const bool adds = kind == BinaryKind::kAdd || kind == BinaryKind::kSub;
  const bool scales = kind == BinaryKind::kMul || (kind == BinaryKind::kDiv && *side == 1);
  if (!adds && !scales) return std::nullopt;

  const Tensor& constant = *node->constant_input(*side);
  AffineStep step{node->input(1 - *side), constant.extents(), {}, {}};
  for (const double number : constant.to_doubles()) {
    if (scales) {
      step.scale.push_back(kind == BinaryKind::kMul ? number : 1 / number);
      step.shift.push_back(0);
    } else {
      step.scale.push_back(kind == BinaryKind::kSub && *side == 0 ? -1 : 1);
      step.shift.push_back(kind == BinaryKind::kSub && *side == 1 ? -number : number);
    }
  }
  return step;
}

std::optional<AffineStep> as_scalar_step(const Node* node) {
  const std::optional<size_t> side = constant_side(node);
  if (!side || !scalar_beside(node->input(*side), node->input(1 - *side))) return std::nullopt;
  return as_affine_step(node);
}

std::optional<AffineStep> as_batch_norm_step(const Node& node) {
  const auto* norm = node.as<ops::BatchNorm>();
  if (norm == nullptr || node.output()->shape() == nullptr) return std::nullopt;
  std::array<std::vector<double>, 4> parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (node.constant_input(i + 1) == nullptr) return std::nullopt;
    parameters[i] = node.constant_input(i + 1)->to_doubles();
    // Inference cannot tell while the channels are open.
    if (parameters[i].size() != parameters[0].size()) return std::nullopt;
  }
  auto& [scale, shift, mean, variance] = parameters;
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + norm->epsilon);
    shift[channel] -= mean[channel] * scale[channel];
  }
  Extents extents(std::max<size_t>(node.output()->shape()->size(), 2) - 1, 1);
  extents[0] = std::ssize(scale);
  return AffineStep{node.input(0), extents, scale, shift};
}

Outcome replace_by(const Node& node, Value* value, Patch& patch) {
  patch.replace(node.output(), value);
  return Outcome::applied();
}

}  // namespace edgewise::rules
