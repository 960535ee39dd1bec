#include "ops/contrib/fused_attention.hpp"

#include <array>

#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/movement/concat.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/transformer/heads.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kScoreBias = 5;  // in both

[[noreturn]] void refuse(std::string_view what) {
  fail("{} is not supported; use the model from before ONNX Runtime optimised it", what);
}

/// Whether each key takes part. A list holds where the keys of each sample end, and then perhaps where they start.
Term allowed_keys(const Term& scores, const Term& mask) {
  if (!is_integer(mask->dtype())) fail("the mask must hold integers, but is {}", name_of(mask->dtype()));
  if (rank_of(mask) == 2 || rank_of(mask) == 3) {
    const Term is_set = mask.apply(Binary::Kind::kGreater, mask.number(0));
    return rank_of(mask) == 2 ? is_set.unsqueeze({1, 2}) : is_set.unsqueeze({1});
  }
  const Dim& batch = dim_of(scores, 0);
  if (rank_of(mask) != 1 || dim_of(mask, 0) == batch * 3 + 2) {
    refuse(fmt::format("a mask of the shape {}", format_shape(*mask->shape())));
  }
  if (dim_of(mask, 0) != batch * 2) return keys_before(scores, mask);
  const Term bounds = with_sizes(mask, {mask.list({2}), size_along(scores, 0)});
  const auto before = [&](int64_t row) { return keys_before(scores, bounds.slice(0, row, row + 1).squeeze({0})); };
  return before(0).apply(Binary::Kind::kAnd, before(1).apply(Unary::Kind::kNot));
}

struct Heads {
  Term query;
  Term key;
  Term value;
  std::optional<Term> past_key = std::nullopt;
};

Term attend(const AttentionSettings& settings, const Heads& heads, const Operands& inputs, size_t mask) {
  check_heads(heads.query, heads.key, heads.value);
  Term scores = scores_of(heads.query, heads.key, settings.scale == 0 ? std::nullopt : std::optional(settings.scale));
  if (inputs.has(kScoreBias)) scores = biased(scores, inputs[kScoreBias], "attention_bias");
  if (inputs.has(mask)) scores = masked(scores, allowed_keys(scores, inputs[mask]), settings.mask_filter_value, "mask");
  // As in ONNX Runtime, a single query sees every key.
  if (settings.unidirectional && dim_of(heads.query, 2) != 1) {
    scores = causally_masked(scores, heads.past_key ? &*heads.past_key : nullptr);
  }
  return merge_heads(weighted_values(scores.apply(Softmax{}), heads.value));
}

/// Along the last axis, into the parts of query, key and value. Without `sizes` these are equal.
std::array<Term, 3> split_in_three(Builder& builder, const Term& x, const std::optional<Term>& sizes) {
  const Split split{.axis = static_cast<int64_t>(rank_of(x)) - 1, .must_divide = !sizes};
  std::vector<Operand*> inputs = {x};
  if (sizes) inputs.push_back(*sizes);
  const std::vector<Operand*> parts = builder.build_all(split, inputs, 3);
  return {Term(builder, parts[0]), Term(builder, parts[1]), Term(builder, parts[2])};
}

void refuse_flag(NodeReader& node, std::string_view name) {
  const std::optional<FieldValue> flag = node.take(name);
  if (flag && as_integer(*flag, name) != 0) refuse(fmt::format("'{}'", name));
}

}  // namespace

void AttentionSettings::fields(Fields& field) {
  field("num_heads", num_heads);
  field("unidirectional", unidirectional);
  field("mask_filter_value", mask_filter_value);
  field("scale", scale);
}

void ProjectedAttention::fields(Fields& field) {
  settings.fields(field);
  field("qkv_hidden_sizes", qkv_hidden_sizes);
}

void ProjectedAttention::read(NodeReader& node) {
  refuse_flag(node, "do_rotary");
  refuse_flag(node, "past_present_share_buffer");
  node.take("rotary_embedding_dim");
  if (node.has(6) || node.output_count > 1) refuse("a past or present state");
}

std::vector<Operand*> ProjectedAttention::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  enum Input : size_t { kData, kWeights, kBias, kMask, kPast };
  const Operands operands(builder, inputs);
  if (operands.has(kPast)) refuse("a past or present state");
  if (!operands.have_ranks()) return {};
  Term projected = operands.of_rank(kData, "input", 3).matmul(operands.of_rank(kWeights, "weights", 2));
  if (operands.has(kBias)) projected = biased(projected, operands.of_rank(kBias, "bias", 1), "bias");
  const std::array<Term, 3> parts = split_in_three(
      builder, projected, qkv_hidden_sizes.empty() ? std::nullopt : std::optional(projected.list(qkv_hidden_sizes)));
  const auto heads = [&](size_t part) { return split_heads(parts[part], settings.num_heads, "num_heads"); };
  return {attend(settings, {heads(0), heads(1), heads(2)}, operands, kMask)};
}

void MultiHeadAttention::fields(Fields& field) { settings.fields(field); }

void MultiHeadAttention::read(NodeReader& node) {
  if (!node.has(1) || !node.has(2)) refuse("packing the query, key or value into one input");
  if (node.has(8) || node.has(9)) refuse("a buffer that the past and present states share");
  if (node.output_count > 3) refuse("the output 'qk'");
}

std::vector<Operand*> MultiHeadAttention::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  enum Input : size_t { kQuery, kKey, kValue, kBias, kMask, kPastKey = 6, kPastValue };
  const Operands operands(builder, inputs);
  if (operands.has(kPastKey) != operands.has(kPastValue)) fail("'past_key' and 'past_value' must be given together");
  if (!operands.have_ranks()) return {};
  const Term key = operands.of_rank(kKey, "key", 3, 4);
  std::array<Term, 3> parts = {operands.of_rank(kQuery, "query", 3), key,
                               operands.of_rank(kValue, "value", rank_of(key))};

  std::optional<std::array<Term, 3>> biases;
  if (operands.has(kBias)) {
    const Term hidden = size_along(parts[kQuery], 2);
    const Term bias = operands.of_rank(kBias, "bias", 1);
    biases = split_in_three(builder, bias, concat({hidden, hidden, size_along(bias, 0) - hidden * 2}, 0));
  }
  // Keys and values that come split into heads are from a cache, and have their bias already.
  for (size_t i = 0; i < parts.size(); ++i) {
    if (rank_of(parts[i]) == 4) continue;
    parts[i] = split_heads(biases ? biased(parts[i], (*biases)[i], "bias") : parts[i], settings.num_heads, "num_heads");
  }
  Heads heads{parts[kQuery], parts[kKey], parts[kValue]};
  if (operands.has(kPastKey)) {
    heads.past_key = operands.of_rank(kPastKey, "past_key", 4);
    heads.key = concat({*heads.past_key, heads.key}, 2);
    heads.value = concat({operands.of_rank(kPastValue, "past_value", 4), heads.value}, 2);
  }
  return {attend(settings, heads, operands, kMask), heads.key, heads.value};
}

}  // namespace edgewise::ops
