#include "ops/contrib/fused_products.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/registry.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

/// The standard operator that an attribute names.
const Op& activation_named(const std::string& name) {
  const Op* op = find_onnx_operator(name);
  if (op == nullptr || !op->traits().elementwise || op->traits().inputs.most != 1) {
    fail("the activation '{}' is not supported; use the model from before ONNX Runtime optimised it", name);
  }
  return *op;
}

/// `parameters` are the activation's attributes in their order, or the bounds of a Clip.
Term activated(const Term& x, const std::string& name, const std::vector<float>& parameters) {
  const auto expect_parameters = [&](size_t count) {
    if (parameters.size() != count) fail("{} needs {} 'activation_params', but has {}", name, count, parameters.size());
  };
  if (name == "Clip") {
    expect_parameters(2);
    return x.apply(Clip{}, {x.number(parameters[0]), x.number(parameters[1])});
  }
  const Op& op = activation_named(name);
  std::vector<Field> attributes = op.fields();
  if (!attributes.empty()) expect_parameters(attributes.size());
  for (size_t i = 0; i < attributes.size(); ++i) {
    attributes[i].value = parameters[i];
  }
  return x.apply(op.with_fields(attributes));
}

Term as_matrices(const Term& x, bool transpose_batch, bool transpose) {
  if (transpose_batch && rank_of(x) < 3) fail("the shape {} has no batch to transpose", format_shape(*x->shape()));
  Permutation order(rank_of(x));
  std::iota(order.begin(), order.end(), 0);
  if (transpose_batch) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (transpose && order.size() > 1) std::swap(order[order.size() - 2], order.back());
  return is_identity(order) ? x : x.transpose(order);
}

}  // namespace

void FusedConv::fields(Fields& field) {
  conv.fields(field);
  field("activation", activation);
  field("activation_params", activation_params);
}

std::vector<Operand*> FusedConv::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  Term y = operands.has(2) ? operands[0].apply(conv, {inputs[1], inputs[2]}) : operands[0].apply(conv, {inputs[1]});
  if (operands.has(3)) {
    if (y->shape() != nullptr && operands.have_ranks()) expect_broadcasts_to(*inputs[3]->shape(), *y->shape(), "'Z'");
    y = y + operands[3];
  }
  return {activation.empty() ? y : activated(y, activation, activation_params)};
}

void FusedGemm::fields(Fields& field) {
  gemm.fields(field);
  field("activation", activation);
  field("activation_alpha", activation_alpha);
  field("activation_beta", activation_beta);
  field("activation_gamma", activation_gamma);
}

std::vector<Operand*> FusedGemm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term y(builder, builder.build(gemm, inputs));
  if (activation.empty()) return {y};
  std::vector<Field> attributes = {{"alpha", activation_alpha}, {"beta", activation_beta}, {"gamma", activation_gamma}};
  std::erase_if(attributes, [](const Field& field) { return field.value == FieldValue(kLeftOut); });
  return {y.apply(activation_named(activation).with_fields(attributes))};
}

void FusedMatMul::fields(Fields& field) {
  field("alpha", alpha);
  field("transA", trans_a);
  field("transB", trans_b);
  field("transBatchA", trans_batch_a);
  field("transBatchB", trans_batch_b);
}

std::vector<Operand*> FusedMatMul::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (!operands.have_ranks()) return {};
  const Term a = as_matrices(operands[0], trans_batch_a, trans_a);
  const Term product = a.matmul(as_matrices(operands[1], trans_batch_b, trans_b));
  return {alpha == 1 ? product : product * alpha};
}

}  // namespace edgewise::ops
