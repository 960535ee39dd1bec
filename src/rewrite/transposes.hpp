#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// `value` with its axes permuted, at the least cost: it merges with a Transpose that made `value`, folds into a
/// constant, and first gives a value of lower rank the leading unit axes that broadcasting would. The rank is known.
Value* transposed(Patch& patch, Value* value, const Permutation& permutation);

/// The permutation of a Transpose, spelled out. Nothing for null, for another operator, or where no rank tells it.
std::optional<Permutation> permutation_of(const Node* node);

/// Adds the same operator as `node` for data transposed by `permutation`, on the inputs that `transpose_input` makes of
/// the old ones. It replaces nothing. Null where the operator cannot.
const Node* add_in_layout(const Node& node, const Permutation& permutation, Patch& patch,
                          FunctionRef<Value*(Value*)> transpose_input);

/// Replaces `node` by the same operator on inputs transposed by `permutation`, followed by the transposes that undo it.
/// Returns false, having replaced nothing, where the operator cannot.
bool move_to_layout(const Node& node, const Permutation& permutation, Patch& patch);

/// Merges and cancels transposes, and moves them through other nodes where that makes none more. A node may
/// take a form that ONNX cannot say, and one that has such a form keeps it.
Rules transpose_rules();

}  // namespace edgewise
