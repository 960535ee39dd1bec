#include "ops/transformer/attention.hpp"

#include <array>

#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/movement/pad.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/transformer/heads.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Term heads_of(const Term& x, int64_t heads, std::string_view attribute) {
  if (rank_of(x) == 3) return split_heads(x, heads, attribute);
  if (heads != 0) Inference::expect_equal(dim_of(x, 1), heads, fmt::format("axis 1 and '{}'", attribute));
  return x;
}

/// Hides the keys that the mask is too short for.
Term padded_to_keys(const Term& bias, const Term& scores) {
  if (rank_of(bias) == 0) return bias;
  const size_t last = rank_of(bias) - 1;
  const Dim shortfall = dim_of(scores, 3) - dim_of(bias, last);
  if ((0 - shortfall).is_non_negative()) return bias;
  Term missing = size_along(scores, 3) - size_along(bias, last);
  // A negative pad would crop a mask that is too long, which must fail instead.
  if (!shortfall.is_non_negative()) missing = missing.apply(Binary::Kind::kMax, bias.list({0}));
  const Term pads = concat({bias.list(std::vector<int64_t>(2 * last + 1, 0)), missing}, 0);
  return bias.apply(Pad{}, {pads, bias.number(kHidden)});
}

Term with_masks(const Attention& op, const Operands& inputs, Term scores) {
  if (inputs.has(kMask)) {
    const Term mask = inputs[kMask];
    const bool is_bool = mask->dtype() == DType::kBool;
    const Term bias = is_bool ? mask.select(scores.number(0), scores.number(kHidden)) : mask.cast(scores->dtype());
    scores = biased(scores, op.broadcasts_mask ? bias : padded_to_keys(bias, scores), "attn_mask");
  }
  if (inputs.has(kKeyLengths)) {
    constexpr std::string_view kName = "nonpad_kv_seqlen";
    scores = masked(scores, keys_before(scores, inputs.of_rank(kKeyLengths, kName, 1)), kHidden, kName);
  }
  if (!op.is_causal) return scores;
  if (!inputs.has(kPastKey)) return causally_masked(scores, nullptr);
  const Term past = inputs[kPastKey];
  return causally_masked(scores, &past);
}

Term softmax_of(const Term& scores, int64_t precision) {
  const std::optional<DType> dtype = precision == 0 ? scores->dtype() : dtype_with_code(precision);
  if (!dtype || !is_float(*dtype)) fail("'softmax_precision' must name a float type, but is {}", precision);
  return scores.cast(*dtype).apply(Softmax{}).cast(scores->dtype());
}

/// Whether the mask provably has an entry for every key, so that neither broadcasting nor padding comes into play.
bool mask_covers_keys(const NodeWriter& node) {
  const auto size_from_end = [&](size_t input, size_t back) {
    const Shape* shape = node.inputs[input].operand->shape();
    return shape != nullptr && shape->size() >= back ? (*shape)[shape->size() - back] : Dim::unknown();
  };
  return size_from_end(kMask, 1) == size_from_end(kKey, 2) + (node.has(kPastKey) ? size_from_end(kPastKey, 2) : 0);
}

}  // namespace

void Attention::fields(Fields& field) {
  field("is_causal", is_causal);
  field("kv_num_heads", kv_num_heads);
  field("q_num_heads", q_num_heads);
  field("qk_matmul_output_mode", qk_matmul_output_mode);
  field("scale", scale);
  field("softcap", softcap);
  field("softmax_precision", softmax_precision);
  field("broadcasts_mask", broadcasts_mask);
}

Traits Attention::traits() { return {.inputs = {3, 7}, .outputs = {1, 4}, .since_opset = 23}; }

void Attention::read(NodeReader& node) { broadcasts_mask = node.opset < 24 && node.has(kMask); }

void Attention::write(NodeWriter& node) const {
  node.remove("broadcasts_mask");
  if (node.has(kKeyLengths)) node.require_opset(24);
  if (!node.has(kMask) || mask_covers_keys(node)) return;
  if (!broadcasts_mask) node.require_opset(24);
  if (broadcasts_mask && node.opset >= 24) node.require_opset(NodeWriter::kNoOpset);
}

std::vector<Operand*> Attention::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (operands.has(kPastKey) != operands.has(kPastValue)) fail("'past_key' and 'past_value' must be given together");
  if (qk_matmul_output_mode < 0 || qk_matmul_output_mode > 3) {
    fail("'qk_matmul_output_mode' must be from 0 to 3, but is {}", qk_matmul_output_mode);
  }
  if (!operands.have_ranks()) return {};
  const size_t rank = rank_of(operands.of_rank(kQuery, "Q", 3, 4));
  const Term query = heads_of(operands[kQuery], q_num_heads, "q_num_heads");
  Term key = heads_of(operands.of_rank(kKey, "K", rank), kv_num_heads, "kv_num_heads");
  Term value = heads_of(operands.of_rank(kValue, "V", rank), kv_num_heads, "kv_num_heads");
  if (operands.has(kPastKey)) {
    key = concat({operands.of_rank(kPastKey, "past_key", 4), key}, 2);
    value = concat({operands.of_rank(kPastValue, "past_value", 4), value}, 2);
  }
  check_heads(query, key, value);

  const Term scores = scores_of(query, key, scale == kDefaultScale ? std::nullopt : std::optional(scale));
  const Term with_bias = with_masks(*this, operands, scores);
  const Term capped = softcap > 0 ? (with_bias / softcap).apply(Unary::Kind::kTanh) * softcap : with_bias;
  const Term weights = softmax_of(capped, softmax_precision);
  const Term y = weighted_values(weights, value);
  const std::array<Term, 4> stages = {scores, with_bias, capped, weights};
  return {rank == 3 ? merge_heads(y) : y, key, value, stages[qk_matmul_output_mode]};
}

}  // namespace edgewise::ops
