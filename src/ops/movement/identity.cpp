#include "ops/movement/identity.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/relayout.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

bool is_all_zero(const Tensor& tensor) { return tensor.to_doubles() == std::vector<double>(tensor.count(), 0.0); }

/// Whether a Dropout is known to drop elements.
bool is_training(const Inference& node) {
  if (!node.has(2) || !node.input(2).constant || is_all_zero(*node.input(2).constant)) return false;
  if (!node.has(1)) return true;
  const std::optional<Tensor>& ratio = node.input(1).constant;
  return ratio && !is_all_zero(*ratio);
}

}  // namespace

Traits Identity::traits() {
  return {.elementwise = true, .moved_inputs = 1, .is_view = true, .quant_role = QuantRole::kTransparent};
}

void Identity::infer(Inference& node) const { node.output().type = node.input(0).type; }

void Identity::eval(Evaluation& node) const { node.set_output(node.inputs()[0]); }

void Identity::write(NodeWriter& node) const {
  bfloat16_needs(node);
  if (input_type(node, 0).is_sequence) node.require_opset(14);
  if (input_type(node, 0).is_optional) node.require_opset(16);
}

bool Identity::relayout(Relayout& layout) {
  layout.transpose_input(0);
  return layout.inputs[0].fact->type.is_tensor();
}

void Dropout::fields(Fields& field) { field("seed", seed); }

Traits Dropout::traits() { return {.inputs = {1, 3}, .outputs = {1, 2}}; }

void Dropout::infer(Inference& node) const {
  node.expect_float(0);
  if (node.has(1)) node.expect_float(1);
  if (node.has(2)) node.expect_dtype(2, DType::kBool);
  if (is_training(node)) fail("Dropout is in training mode, which is random; export the model for inference");
  if (node.output_count() > 1) node.set_dtype(DType::kBool, 1);
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_shape(node.shape(0), i);
  }
}

void Dropout::eval(Evaluation& node) const {
  node.set_output(node.input(0));
  if (node.output_count() > 1) node.set_output(broadcast_to(Tensor::scalar(true), node.output_extents(1)), 1);
}

void Dropout::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (node.opset < 7) node.take("is_test");  // exporters left it unset in models that were meant for inference
  if (node.opset < 12) node.move_to_input("ratio", 1);
}

void Dropout::write(NodeWriter& node) const {
  bfloat16_needs(node);
  if (input_type(node, 1).dtype == DType::kBfloat16) node.require_opset(22);
  if (node.output_count > 1) node.require_opset(10);  // before, the mask was a float
  if (node.opset >= 12) return;
  node.remove("seed");
  node.move_to_attribute(1, "ratio", 12, /*scalar=*/true);
  if (!node.has(2)) return;
  if (node.constant(2) == nullptr) return node.require_opset(12);
  node.inputs[2] = {};
}

}  // namespace edgewise::ops
