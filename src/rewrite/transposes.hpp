#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// `value` with its axes permuted, at the least cost: it merges with a Transpose that made `value`, folds into a
/// constant, and first gives a value of lower rank the leading unit axes that broadcasting would. The rank is known.
Value* transposed(Patch& patch, Value* value, const Permutation& permutation);

/// Replaces `node` by the same operator on inputs transposed by `permutation`, followed by the transposes that undo it.
/// Returns false, having replaced nothing, where the operator cannot.
bool move_to_layout(const Node& node, const Permutation& permutation, Patch& patch);

/// Merges and cancels transposes, and moves them through other nodes where that makes none more.
Rules transpose_rules();

}  // namespace edgewise
