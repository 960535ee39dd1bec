// Only the product with the previous state must go step by step. That with the input is one MatMul for all steps and
// directions, which is threaded, fused and quantized like any other.

#include "ops/elementwise/cast.hpp"
#include "ops/evaluation.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "ops/term.hpp"
#include "rewrite/rules/operands.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

/// The content of W, also where it is spelled as by Recurrence::expand and was too large to be folded.
std::optional<Tensor> content_of(const Value* weights) {
  if (weights->constant() != nullptr) return *weights->constant();
  const Node* cast = produced_by<ops::Cast>(weights);
  if (cast == nullptr) return std::nullopt;
  if (const Tensor* flags = cast->constant_input(0)) return flags->cast(weights->dtype());
  const Node* equal = cast->input(0)->producer();
  if (!is_kind(equal, rules::BinaryKind::kEqual)) return std::nullopt;
  if (equal->constant_input(0) == nullptr || equal->constant_input(1) == nullptr) return std::nullopt;
  return evaluate(equal->op(), {*equal->constant_input(0), *equal->constant_input(1)}).cast(weights->dtype());
}

/// Whether W passes the input on as it is, as in a model that was exported after this rule.
bool is_identity_matrix(const Value* weights) {
  const Shape* shape = weights->shape();
  if (shape == nullptr || shape->size() != 3 || (*shape)[0] * (*shape)[1] != (*shape)[2]) return false;
  const std::optional<Tensor> content = content_of(weights);
  if (!content) return false;
  const std::span<const float> values = content->values<float>();
  const int64_t diagonal_step = content->extents()[2] + 1;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != (i % diagonal_step == 0 ? 1.0F : 0.0F)) return false;
  }
  return true;
}

Outcome split_recurrence(const Node& node, Patch& patch) {
  const auto* recurrent = node.as<ops::Recurrent>();
  if (recurrent == nullptr || node.output()->dtype() != DType::kFloat32) return Outcome::no_match();
  ops::Recurrence recurrence{recurrent->cell};
  const Shape* result = node.output()->shape();
  if (result != nullptr && result->back().is_static()) recurrence.cell.hidden_size = result->back().value();

  std::vector<Value*> inputs = node.inputs();
  inputs.erase(inputs.begin() + 1);
  if (!is_identity_matrix(node.input(1))) {
    const ops::Term weights = ops::Term(patch, node.input(1)).apply(ops::Flatten{2}).transpose({1, 0});
    Operand* projected = ops::Term(patch, node.input(0)).matmul(weights);
    inputs[ops::kProjected] = static_cast<Value*>(projected);
  }
  patch.replace(node, *patch.add_node({recurrence, inputs, node.outputs().size()}));
  return Outcome::applied();
}

}  // namespace

Rule recurrence_rule() { return {"split-recurrence", Exactness::kReassociating, split_recurrence}; }

}  // namespace edgewise
