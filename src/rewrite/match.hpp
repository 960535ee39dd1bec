#pragma once

#include <optional>

#include "ir/graph.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/unary.hpp"

// Small questions that rules ask of a graph. All accept null and answer with null or nothing, so that they chain.

namespace edgewise {

/// The node that computes `value`, if it is a T.
template <class T>
const Node* produced_by(const Value* value) {
  const Node* node = value != nullptr ? value->producer() : nullptr;
  return node != nullptr && node->op().is<T>() ? node : nullptr;
}

/// The same, and only one node reads `value`: fusing the two leaves nothing behind.
template <class T>
const Node* privately_produced_by(const Value* value) {
  const Node* node = produced_by<T>(value);
  return node != nullptr && value->sole_consumer() != nullptr ? node : nullptr;
}

bool is_kind(const Node* node, ops::Unary::Kind kind);

/// With exactly two inputs.
bool is_kind(const Node* node, ops::Binary::Kind kind);

/// The number in a constant of one element.
std::optional<double> scalar_of(const Value* value);

/// Whether both shapes are known, and provably equal.
bool same_shape(const Value* a, const Value* b);

}  // namespace edgewise
