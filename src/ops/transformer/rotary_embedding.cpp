#include "ops/transformer/rotary_embedding.hpp"

#include "base/error.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/transformer/heads.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kCosines, kSines, kPositions };

/// As [batch, sequence, pairs].
Term look_up(const Operands& inputs, Input cache, std::string_view name) {
  if (!inputs.has(kPositions)) return inputs.of_rank(cache, name, 3);
  return inputs.of_rank(cache, name, 2).apply(Gather{}, {inputs.of_rank(kPositions, "position_ids", 2)});
}

/// Turns all of the last of four axes.
Term rotated(const Term& x, const Operands& inputs, int64_t heads_axis, bool interleaved) {
  if (dim_of(x, 3).is_static() && dim_of(x, 3).value() % 2 != 0) {
    fail("an even number of elements must turn in each head, but {} do", dim_of(x, 3).value());
  }
  const int64_t members = interleaved ? 4 : 3;  // the axis that tells the two of a pair apart
  const Term two = x.list({2});
  std::vector<Term> sizes = {size_along(x, 0), size_along(x, 1), size_along(x, 2), size_along(x, 3) / two};
  sizes.insert(sizes.begin() + members, two);
  const Term pairs = with_sizes(x, sizes);
  const Term first = pairs.slice(members, 0, 1);
  const Term second = pairs.slice(members, 1, 2);

  const auto aligned = [&](Input cache, std::string_view name) {
    const Term table = look_up(inputs, cache, name);
    Inference::expect_equal(dim_of(table, 2), dim_of(first, interleaved ? 3 : 4),
                            fmt::format("the last size of '{}' and half of the elements that turn", name));
    const Term factors = table.unsqueeze({heads_axis, members});
    expect_broadcasts_to(*factors->shape(), *first->shape(), fmt::format("'{}', lined up with the heads,", name));
    return factors;
  };
  const Term cosines = aligned(kCosines, "cos_cache");
  const Term sines = aligned(kSines, "sin_cache");
  const Term turned = concat({first * cosines - second * sines, first * sines + second * cosines}, members);
  return with_sizes(turned, {sizes[0], sizes[1], sizes[2], size_along(x, 3)});
}

}  // namespace

void RotaryEmbedding::fields(Fields& field) {
  field("interleaved", interleaved);
  field("num_heads", num_heads);
  field("rotary_embedding_dim", rotary_embedding_dim);
}

Traits RotaryEmbedding::traits() { return {.inputs = {3, 4}, .since_opset = 23}; }

std::vector<Operand*> RotaryEmbedding::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  if (!operands.have_ranks()) return {};
  const Term x = operands.of_rank(kData, "X", 3, 4);
  if (!is_float(x->dtype())) fail("'X' must be of a float type, but is {}", name_of(x->dtype()));
  const bool is_merged = rank_of(x) == 3;
  const Term heads = is_merged ? separate_heads(x, num_heads, "num_heads") : x;
  const Dim& head_size = dim_of(heads, 3);
  const int64_t width = rotary_embedding_dim;
  if (width < 0 || (head_size.is_static() && width > head_size.value())) {
    fail("'rotary_embedding_dim' is {}, which does not fit heads of size {}", width, head_size.to_string());
  }
  const bool turns_all = width == 0 || head_size == width;
  Term y = rotated(turns_all ? heads : heads.slice(3, 0, width), operands, is_merged ? 2 : 1, interleaved);
  if (!turns_all) y = concat({y, heads.slice(3, width, std::numeric_limits<int64_t>::max())}, 3);
  return {is_merged ? with_sizes(y, {size_along(x, 0), size_along(x, 1), size_along(x, 2)}) : y};
}

}  // namespace edgewise::ops
