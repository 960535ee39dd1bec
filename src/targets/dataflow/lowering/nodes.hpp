#pragma once

#include "targets/dataflow/lowering/region_builder.hpp"

// One function for each file of this folder that lowers nodes. Each returns false for an operator that is not its own,
// and fails with the reason on a node that the fabric cannot run. All sizes are known, and no tensor is empty.

namespace edgewise::dataflow {

/// Convolutions, products, affine layers and arithmetic.
bool lower_layer(const Node& node, RegionBuilder& builder);

/// Softmax and LayerNorm.
bool lower_normalization(const Node& node, RegionBuilder& builder);

/// Pools, reductions and resizing.
bool lower_window(const Node& node, RegionBuilder& builder);

/// What the next layer's view does, so that it takes no layer.
bool lower_view(const Node& node, RegionBuilder& builder);

/// What moves data, and needs a layer for it.
bool lower_copy(const Node& node, RegionBuilder& builder);

inline Extents static_extents(const Value* value) { return edgewise::extents_of(*value->shape()); }

/// The content of an input that steers a node, or null where it is left out.
const Tensor* steering_input(const Node& node, size_t index);

/// A layer whose result is codes if its operand is, and then on the same grid.
Draft passing_draft(Instruction::Kind kind, const Node& node, const Signal& operand, std::string_view operation);

}  // namespace edgewise::dataflow
