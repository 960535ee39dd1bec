#include "ops/classical/linear_models.hpp"

#include "base/error.hpp"
#include "ops/classical/attributes.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {

void LinearRegressor::fields(Fields& field) {
  field("coefficients", coefficients);
  field("intercepts", intercepts);
  field("post_transform", post_transform, kPostTransformNames);
  field("targets", targets);
}

std::vector<Operand*> LinearRegressor::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (targets < 1 || coefficients.empty() || std::ssize(coefficients) % targets != 0) {
    fail("'coefficients' must have a row for each of {} scores, but has {} entries", targets, coefficients.size());
  }
  if (!intercepts.empty() && std::ssize(intercepts) != targets) {
    fail("'intercepts' must have an entry for each of {} scores, but has {}", targets, intercepts.size());
  }
  const Operands given(builder, inputs);
  if (!given.have_ranks()) return {};
  const Term x = given.of_rank(0, "X", 1, 2).cast(DType::kFloat32);
  const Term rows = rank_of(x) == 1 ? x.unsqueeze({0}) : x;
  Operand* weights = builder.constant(Tensor::of({targets, std::ssize(coefficients) / targets}, coefficients));
  Operand* bias =
      builder.constant(intercepts.empty() ? Tensor::zeros(DType::kFloat32, {targets}) : Tensor::list(intercepts));
  return {transformed(rows.apply(Gemm{.trans_b = true}, {weights, bias}), post_transform)};
}

void LinearClassifier::fields(Fields& field) {
  field("classlabels_ints", labels);
  field("coefficients", coefficients);
  field("intercepts", intercepts);
  field("multi_class", multi_class);
  field("post_transform", post_transform, kPostTransformNames);
}

void LinearClassifier::read(NodeReader& node) { refuse_strings(node, {"classlabels_strings"}); }

std::vector<Operand*> LinearClassifier::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (labels.size() < 2) fail("'classlabels_ints' must name at least 2 classes, but names {}", labels.size());
  const bool shares_score = labels.size() == 2 && intercepts.size() == 1;
  const LinearRegressor regressor{coefficients, intercepts, PostTransform::kNone,
                                  shares_score ? 1 : std::ssize(labels)};
  const std::vector<Operand*> raw = regressor.expand(builder, inputs);
  if (raw.empty()) return {};
  const Term scores(builder, raw.front());
  return classify(shares_score ? concat({scores.apply(Unary::Kind::kNeg), scores}, 1) : scores, labels, post_transform);
}

}  // namespace edgewise::ops
