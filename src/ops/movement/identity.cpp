#include "ops/movement/identity.hpp"

#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/relayout.hpp"

namespace edgewise::ops {

Traits Identity::traits() {
  return {.elementwise = true, .moved_inputs = 1, .is_view = true, .quant_role = QuantRole::kTransparent};
}

void Identity::infer(Inference& node) const { node.output().type = node.input(0).type; }

void Identity::eval(Evaluation& node) const { node.set_output(node.inputs()[0]); }

void Identity::write(NodeWriter& node) const {
  carried_type_needs(node, 19);
  if (input_type(node, 0).is_sequence) node.require_opset(14);
  if (input_type(node, 0).is_optional) node.require_opset(16);
}

bool Identity::relayout(Relayout& layout) {
  layout.transpose_input(0);
  return layout.inputs[0].fact->type.is_tensor();
}

}  // namespace edgewise::ops
