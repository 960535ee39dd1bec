#pragma once

#include <optional>

#include "base/activation.hpp"
#include "ir/graph.hpp"
#include "quant/range.hpp"

namespace edgewise {

/// For a Clip with constant bounds, of any type.
std::optional<Activation> clamp_of(const Node& clip);

/// The node's function, if a layer can apply it.
std::optional<Activation> activation_of(const Node& node);

/// What its results lie within. An end that has no bound is infinite.
Range bounds_of(const Activation& activation);

}  // namespace edgewise
