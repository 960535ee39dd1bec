#include "ops/contrib/layer_norms.hpp"

#include "base/error.hpp"
#include "ops/composite.hpp"
#include "ops/exchange.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

enum EmbedInput : size_t { kTokens, kSegments, kWords, kPlaces, kSegmentTable, kGamma, kBeta, kMask, kPositions };

Term inverse_root_mean_square(const Term& x, const std::vector<int64_t>& axes, float epsilon) {
  return x.number(1) / ((x * x).reduce(Reduce::Kind::kMean, axes) + epsilon).apply(Unary::Kind::kSqrt);
}

/// `x` plus something that must not make it larger.
Term plus(const Term& x, const Term& addend, std::string_view what) {
  if (x->shape() != nullptr && addend->shape() != nullptr) expect_broadcasts_to(*addend->shape(), *x->shape(), what);
  return x + addend;
}

}  // namespace

void SimplifiedLayerNorm::fields(Fields& field) {
  field("axis", axis);
  field("epsilon", epsilon);
}

void SimplifiedLayerNorm::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_float(1);
  node.set_dtype(node.dtype(1));
  if (node.output_count() > 1) node.set_dtype(DType::kFloat32, 1);
  expect_broadcasts_to(node.shape(1), node.shape(0), "the scale");
  infer_by_expansion(*this, node);
}

void SimplifiedLayerNorm::read(NodeReader& node) {
  // The statistics are at least as precise as any stash type, so that shows only as the type of their output.
  const std::optional<FieldValue> stash = node.take("stash_type");
  if (stash && as_integer(*stash, "stash_type") != static_cast<int64_t>(DType::kFloat32) && node.output_count > 1) {
    fail("the inverse deviation is supported only in float32; set 'stash_type' to 1");
  }
}

std::vector<Operand*> SimplifiedLayerNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (inputs[0]->shape() == nullptr && axis != -1) return {};
  const std::vector<int64_t> axes = trailing_axes(axis, inputs[0]->shape());
  const Term x = widened(builder, inputs[0]);
  const Term inverse = inverse_root_mean_square(x, axes, epsilon);
  return {(x * inverse).cast(inputs[1]->dtype()) * operands[1], inverse.cast(DType::kFloat32)};
}

std::string_view SkipLayerNorm::name() const {
  return simplified ? "com.microsoft.SkipSimplifiedLayerNormalization" : "com.microsoft.SkipLayerNormalization";
}

void SkipLayerNorm::fields(Fields& field) { field("epsilon", epsilon); }

Traits SkipLayerNorm::traits() const { return {.inputs = {3, simplified ? size_t{4} : size_t{5}}, .outputs = {1, 4}}; }

std::vector<Operand*> SkipLayerNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  // The bias comes first, so that it folds into the layer that x comes from.
  const size_t bias = simplified ? 3 : 4;
  const Term x = operands.has(bias) ? plus(operands[0], operands[bias], "the bias") : operands[0];
  const Term sum = plus(x, operands[1], "the skip input");

  std::vector<Operand*> parameters = {inputs[2]};
  if (!simplified && operands.has(3)) parameters.push_back(inputs[3]);
  const Op norm = simplified ? Op(SimplifiedLayerNorm{.epsilon = epsilon}) : Op(LayerNorm{.epsilon = epsilon});

  // The statistics get nodes of their own, which vanish unless they are read.
  const Term wide = sum.cast(DType::kFloat32);
  const Term mean = wide.reduce(Reduce::Kind::kMean, {-1});
  const Term inverse = inverse_root_mean_square(simplified ? wide : wide - mean, {-1}, epsilon);
  return {sum.apply(norm, parameters), mean, inverse, sum};
}

void EmbedLayerNorm::fields(Fields& field) {
  field("epsilon", epsilon);
  field("mask_index_type", mask_index_type);
}

// Inputs that may be left out stand before some that may not, so `infer` asks for those itself.
Traits EmbedLayerNorm::traits() { return {.inputs = {1, 9}, .outputs = {1, 3}}; }

void EmbedLayerNorm::infer(Inference& node) const {
  for (const size_t input : {kWords, kPlaces, kGamma, kBeta}) {
    node.expect_float(input);
  }
  if (node.has(kSegments) != node.has(kSegmentTable)) {
    fail("'segment_ids' and 'segment_embedding' must be given together");
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_dtype(i == 1 ? DType::kInt32 : node.dtype(kWords), i);
  }
  infer_by_expansion(*this, node);
}

std::vector<Operand*> EmbedLayerNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (!operands.have_ranks()) return {};
  const auto look_up = [&](EmbedInput table, std::string_view name, const Term& ids) {
    return operands.of_rank(table, name, 2).apply(Gather{}, {ids});
  };
  const Term tokens = operands.of_rank(kTokens, "input_ids", 2);
  const Term positions =
      operands.has(kPositions) ? operands.of_rank(kPositions, "position_ids", 2) : positions_along(tokens, 1);
  Term sum = plus(look_up(kWords, "word_embedding", tokens), look_up(kPlaces, "position_embedding", positions),
                  "the embedding of the positions");
  if (operands.has(kSegments)) {
    const Term segments = operands.of_rank(kSegments, "segment_ids", 2);
    sum = plus(sum, look_up(kSegmentTable, "segment_embedding", segments), "the embedding of the segments");
  }
  const Term mask = operands.has(kMask) ? operands.of_rank(kMask, "mask", 2) : tokens * 0;
  // Counted in float, which is exact for any sequence and has a kernel.
  const Term ones = mask.apply(Binary::Kind::kEqual, mask.number(1)).cast(DType::kFloat32);
  const Term y = sum.apply(LayerNorm{.epsilon = epsilon}, {inputs[kGamma], inputs[kBeta]});
  return {y, ones.reduce(Reduce::Kind::kSum, {1}, false).cast(DType::kInt32), sum};
}

}  // namespace edgewise::ops
