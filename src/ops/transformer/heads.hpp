#pragma once

#include <optional>

#include "ops/transformer/operands.hpp"

// The parts that every form of attention is made of. Queries, keys and values are [batch, heads, sequence, size], and
// scores are [batch, heads, queries, keys].

namespace edgewise::ops {

/// From [batch, sequence, heads * size] to [batch, sequence, heads, size]. `attribute` is where `heads` came from.
Term separate_heads(const Term& x, int64_t heads, std::string_view attribute);

/// The same, on to [batch, heads, sequence, size], and back.
Term split_heads(const Term& x, int64_t heads, std::string_view attribute);
Term merge_heads(const Term& x);

/// Fails unless they fit each other. Several neighbouring heads of the query may share one of the keys and values.
void check_heads(const Term& query, const Term& key, const Term& value);

/// The scale is by default one over the root of the heads' size.
Term scores_of(const Term& query, const Term& key, std::optional<float> scale);
Term weighted_values(const Term& weights, const Term& value);

/// The scores plus something that broadcasts to them. `name` is for the error where it does not.
Term biased(const Term& scores, const Term& bias, std::string_view name);

/// Adds `penalty` to the scores of the keys that are not `allowed`.
Term masked(const Term& scores, const Term& allowed, double penalty, std::string_view name);

/// Hides from each query the keys that come after it. `past` holds those before the first query, or is null.
Term causally_masked(const Term& scores, const Term* past);

/// Whether each key is among the first `lengths` of its sample, as [batch, 1, 1, keys].
Term keys_before(const Term& scores, const Term& lengths);

}  // namespace edgewise::ops
