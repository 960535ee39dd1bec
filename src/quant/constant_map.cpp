#include "quant/constant_map.hpp"

#include "rewrite/rules/operands.hpp"

namespace edgewise {

bool gives_float32(const Node& node) {
  return node.outputs().size() == 1 && node.output()->dtype() == DType::kFloat32 && node.output()->shape() != nullptr;
}

std::optional<ConstantMap> constant_map_of(const Node& node) {
  if (is_kind(&node, rules::UnaryKind::kNeg)) {
    return ConstantMap{node.input(0), Tensor::scalar(-1.0), Tensor::scalar(0.0)};
  }
  std::optional<rules::AffineStep> step = rules::as_batch_norm_step(node);
  if (!step) {
    step = rules::as_affine_step(&node);
    if (!step || !same_shape(step->x, node.output())) return std::nullopt;
  }
  return ConstantMap{step->x, Tensor::of(step->extents, step->scale), Tensor::of(step->extents, step->shift)};
}

bool varies_only_along(const Tensor& constant, size_t axis_from_end) {
  if (constant.count() == 1) return true;
  return constant.rank() >= axis_from_end && constant.extents()[constant.rank() - axis_from_end] == constant.count();
}

}  // namespace edgewise
