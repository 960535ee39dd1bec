#include "ops/elementwise/cast.hpp"

#include "base/error.hpp"
#include "ops/elementwise/symbolic.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/relayout.hpp"

namespace edgewise::ops {
namespace {

/// These only affect 8-bit floats, which no supported type is.
void ignore_float8_options(NodeReader& node) {
  if (node.opset >= 19) node.take("saturate");
  if (node.opset >= 24) node.take("round_mode");
}

}  // namespace

void Cast::fields(Fields& field) { field("to", to); }

Traits Cast::traits() { return {.elementwise = true}; }

void Cast::infer(Inference& node) const {
  if (to == DType::kUnknown) fail("the attribute 'to' is missing");
  node.set_dtype(to);
  node.set_shape(node.shape(0));
  propagate_elements(node, 1, [](std::span<const Dim> operands) { return std::optional(operands[0]); });
}

void Cast::eval(Evaluation& node) const { node.set_output(node.input(0).cast(to)); }

void Cast::read(NodeReader& node) { ignore_float8_options(node); }

void Cast::write(NodeWriter& node) const {
  bfloat16_needs(node);
  if (to == DType::kBfloat16) node.require_opset(13);
}

Traits CastLike::traits() { return {.inputs = {2, 2}, .since_opset = 15}; }

void CastLike::infer(Inference& node) const {
  Cast{node.dtype(1)}.infer(node);
  // Only the type of input 1 counts, so the result can be constant although that input is not.
  const std::optional<Tensor>& constant = node.input(0).constant;
  if (constant && constant->count() <= kSmallTensor) node.output() = Fact::of(constant->cast(node.dtype(1)));
}

void CastLike::eval(Evaluation& node) const { node.set_output(node.input(0).cast(node.output_dtype())); }

void CastLike::read(NodeReader& node) { ignore_float8_options(node); }

std::vector<Operand*> CastLike::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (inputs[1]->dtype() == DType::kUnknown) return {};
  return {builder.build(Cast{inputs[1]->dtype()}, {inputs[0]})};
}

bool CastLike::relayout(Relayout& layout) {
  layout.transpose_input(0);
  return true;
}

}  // namespace edgewise::ops
