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

}  // namespace edgewise
