#include "quant/constant_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/nn/normalization.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

std::optional<ConstantMap> batch_norm_map(const Node& node, float epsilon) {
  std::array<std::vector<double>, 4> parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (node.constant_input(i + 1) == nullptr) return std::nullopt;
    parameters[i] = node.constant_input(i + 1)->to_doubles();
  }
  auto& [scale, shift, mean, variance] = parameters;
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + epsilon);
    shift[channel] -= mean[channel] * scale[channel];
  }
  Extents extents(std::max<size_t>(node.output()->shape()->size(), 2) - 1, 1);
  extents[0] = std::ssize(scale);
  return ConstantMap{node.input(0), Tensor::of(extents, scale), Tensor::of(extents, shift)};
}

}  // namespace

bool gives_float32(const Node& node) {
  return node.outputs().size() == 1 && node.output()->dtype() == DType::kFloat32 && node.output()->shape() != nullptr;
}

std::optional<ConstantMap> constant_map_of(const Node& node) {
  if (const auto* norm = node.as<ops::BatchNorm>()) return batch_norm_map(node, norm->epsilon);
  if (is_kind(&node, rules::UnaryKind::kNeg))
    return ConstantMap{node.input(0), Tensor::scalar(-1.0), Tensor::scalar(0.0)};
  const std::optional<rules::AffineStep> step = rules::as_affine_step(&node);
  if (!step || !same_shape(step->x, node.output())) return std::nullopt;
  return ConstantMap{step->x, Tensor::of(step->extents, step->scale), Tensor::of(step->extents, step->shift)};
}

}  // namespace edgewise
