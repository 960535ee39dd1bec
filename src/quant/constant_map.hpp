#pragma once

#include <optional>

#include "ir/graph.hpp"

namespace edgewise {

/// `scale * x + shift`, with constants in float64 that broadcast to x.
struct ConstantMap {
  Value* x;
  Tensor scale;
  Tensor shift;
};

/// Of a BatchNormalization, a Neg, or arithmetic with a constant. The node gives one float32 result of known rank.
std::optional<ConstantMap> constant_map_of(const Node& node);

bool gives_float32(const Node& node);

/// Whether all its other sizes are 1. The last axis counts as 1 from the end.
bool varies_only_along(const Tensor& constant, size_t axis_from_end);

}  // namespace edgewise
