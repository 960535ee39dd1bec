#include "ops/transformer/heads.hpp"

#include <cmath>

#include "base/error.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/nn/broadcasting.hpp"

namespace edgewise::ops {
namespace {

enum Axis : size_t { kBatch, kHeads, kSequence, kSize };

/// Multiplies each head of `x` by the head of `shared` that serves it. The heads that share one become further rows of
/// one product, which copies nothing. `finish` applies to that product, where it can fuse.
Term multiply_heads(const Term& x, const Term& shared, FunctionRef<Term(const Term&)> finish) {
  if (dim_of(x, kHeads) == dim_of(shared, kHeads)) return finish(x.matmul(shared));
  const Term groups = size_along(shared, kHeads);
  const Term rows = size_along(x, kHeads) / groups * size_along(x, kSequence);
  const Term product =
      finish(with_sizes(x, {size_along(x, kBatch), groups, rows, size_along(x, kSize)}).matmul(shared));
  return with_sizes(product, {size_along(product, kBatch), size_along(x, kHeads), size_along(x, kSequence),
                              size_along(product, kSize)});
}

Term scale_for(const Term& query, std::optional<float> scale) {
  if (scale) return query.number(*scale);
  const Dim& size = dim_of(query, kSize);
  if (size.is_static()) return query.number(1 / std::sqrt(static_cast<double>(size.value())));
  return query.number(1) / size_along(query, kSize).cast(query->dtype()).apply(Unary::Kind::kSqrt);
}

}  // namespace

Term separate_heads(const Term& x, int64_t heads, std::string_view attribute) {
  if (heads < 1) fail("'{}' must be given and positive, but is {}", attribute, heads);
  const Dim& hidden = dim_of(x, 2);
  if (hidden.is_static() && hidden.value() % heads != 0) {
    fail("'{}' is {}, which does not divide the hidden size of {}", attribute, heads, hidden.value());
  }
  const Term count = x.list({heads});
  return with_sizes(x, {size_along(x, 0), size_along(x, 1), count, size_along(x, 2) / count});
}

Term split_heads(const Term& x, int64_t heads, std::string_view attribute) {
  return separate_heads(x, heads, attribute).transpose({0, 2, 1, 3});
}

Term merge_heads(const Term& x) {
  const Term hidden = size_along(x, kHeads) * size_along(x, kSize);
  return with_sizes(x.transpose({0, 2, 1, 3}), {size_along(x, kBatch), size_along(x, kSequence), hidden});
}

void check_heads(const Term& query, const Term& key, const Term& value) {
  for (const Term& input : {query, key, value}) {
    if (!is_float(input->dtype())) fail("attention needs floats, but is given {}", name_of(input->dtype()));
    Inference::expect_equal(dim_of(query, kBatch), dim_of(input, kBatch), "the batches of query, key and value");
  }
  Inference::expect_equal(dim_of(query, kSize), dim_of(key, kSize), "the head sizes of query and key");
  Inference::expect_equal(dim_of(key, kHeads), dim_of(value, kHeads), "the heads of key and value");
  Inference::expect_equal(dim_of(key, kSequence), dim_of(value, kSequence), "the lengths of key and value");
  const Dim& heads = dim_of(query, kHeads);
  const Dim& shared = dim_of(key, kHeads);
  if (shared == 0 || (heads.is_static() && shared.is_static() && heads.value() % shared.value() != 0)) {
    fail("the {} heads of the query cannot share the {} of the key", heads.to_string(), shared.to_string());
  }
}

Term scores_of(const Term& query, const Term& key, std::optional<float> scale) {
  const Term columns = key.transpose({0, 1, 3, 2});
  if (!is_small_float(query->dtype())) {
    return multiply_heads(query, columns, [&](const Term& product) { return product * scale_for(query, scale); });
  }
  // In 16 bits the unscaled product may overflow, and the scale itself would be coarse.
  const Term wide = query.cast(DType::kFloat32);
  const Term scaled = (wide * scale_for(wide, scale)).cast(query->dtype());
  return multiply_heads(scaled, columns, [](const Term& product) { return product; });
}

Term weighted_values(const Term& weights, const Term& value) {
  return multiply_heads(weights, value.cast(weights->dtype()), [](const Term& product) { return product; });
}

Term biased(const Term& scores, const Term& bias, std::string_view name) {
  expect_broadcasts_to(*bias->shape(), *scores->shape(), fmt::format("'{}'", name));
  return scores + bias;
}

Term masked(const Term& scores, const Term& allowed, double penalty, std::string_view name) {
  return biased(scores, allowed.select(scores.number(0), scores.number(penalty)), name);
}

Term causally_masked(const Term& scores, const Term* past) {
  Term queries = positions_along(scores, 2).unsqueeze({1});
  if (past != nullptr) queries = queries + size_along(*past, kSequence);
  const Term is_later = positions_along(scores, 3).apply(Binary::Kind::kGreater, queries);
  return scores + is_later.select(scores.number(-std::numeric_limits<double>::infinity()), scores.number(0));
}

Term keys_before(const Term& scores, const Term& lengths) {
  Inference::expect_equal(dim_of(lengths, 0), dim_of(scores, kBatch), "the batch and the number of key lengths");
  const Term one = scores.list({1});
  const Term ends = with_sizes(lengths.cast(DType::kInt64), {size_along(scores, kBatch), one, one, one});
  return positions_along(scores, 3).apply(Binary::Kind::kLess, ends);
}

}  // namespace edgewise::ops
