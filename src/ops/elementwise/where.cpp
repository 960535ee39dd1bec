#include "ops/elementwise/where.hpp"

#include <cstring>

#include "ops/elementwise/symbolic.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {

Traits Where::traits() { return {.inputs = {3, 3}, .since_opset = 9, .elementwise = true}; }

void Where::infer(Inference& node) const {
  node.expect_dtype(0, DType::kBool);
  node.expect_dtype(2, node.dtype(1));
  node.set_dtype(node.dtype(1));
  node.set_shape(broadcast(node.shape(0), broadcast(node.shape(1), node.shape(2))));
  propagate_elements(node, 3, [](std::span<const Dim> operands) -> std::optional<Dim> {
    if (!operands[0].is_static()) return std::nullopt;
    return operands[0] != 0 ? operands[1] : operands[2];
  });
}

void Where::eval(Evaluation& node) const {
  const Extents extents = node.output_extents();
  const Tensor condition = broadcast_to(node.input(0), extents);
  const Tensor if_true = broadcast_to(node.input(1), extents);
  const Tensor if_false = broadcast_to(node.input(2), extents);
  const size_t size = size_of(node.output_dtype());
  TensorDraft result(node.output_dtype(), extents);
  for (int64_t i = 0; i < condition.count(); ++i) {
    const Tensor& source = condition.bytes()[i] != std::byte{0} ? if_true : if_false;
    std::memcpy(result.bytes().data() + i * size, source.bytes().data() + i * size, size);
  }
  node.set_output(result.finish());
}

void Where::write(NodeWriter& node) const { bfloat16_needs(node, 16); }

}  // namespace edgewise::ops
