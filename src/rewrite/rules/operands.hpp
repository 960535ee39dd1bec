#pragma once

#include <optional>
#include <vector>

#include "ops/movement/reshape.hpp"
#include "rewrite/match.hpp"
#include "rewrite/rule.hpp"
#include "rewrite/rules/numbers.hpp"

// What the rules of several topics ask of a node's operands.

namespace edgewise::rules {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;

/// The node that computes `value`, if only one node reads it.
const Node* private_producer(const Value* value);

/// The content of an input that steers a node. Unlike `Value::constant`, it also sees what a body captures.
const Tensor* known_content(const Value* value);

/// Whether a node gives input 0 in another shape, and nothing else.
bool is_reshaping(const Node* node);

/// A Reshape target that turns `from`, which is null for an unknown rank, into `to` whatever the open sizes are.
std::optional<std::vector<int64_t>> constant_target(const Shape* from, const Shape& to);

/// `value` in the shape `to`, by one node or none. Null where no constant says it.
Value* reshaped(Patch& patch, Value* value, const Shape& to);

/// The number in `constant`, if it has one element and broadcasting it adds no axis to `other`.
std::optional<double> scalar_beside(const Value* constant, const Value* other);

/// A node that computes `scale * x + shift` with constants.
struct AffineStep {
  Value* x = nullptr;
  Extents extents;            // of the constant
  std::vector<double> scale;  // for each of its elements
  std::vector<double> shift;
};

/// For one Add, Sub, Mul or Div of floats. The constant may still enlarge `x` by broadcasting.
std::optional<AffineStep> as_affine_step(const Node* node);

/// The same, for a constant of one element that adds no axis.
std::optional<AffineStep> as_scalar_step(const Node* node);

/// For a BatchNormalization whose parameters are constants. It has a scale and a shift for each channel.
std::optional<AffineStep> as_batch_norm_step(const Node& node);

/// Replaces the first output of `node`, as most rules end.
Outcome replace_by(const Node& node, Value* value, Patch& patch);

}  // namespace edgewise::rules
