#pragma once

#include "driver/listener.hpp"
#include "driver/shapes.hpp"

namespace edgewise {

/// Applies the shapes for a target that takes no open size. An open batch becomes 1, which the listener hears of. Any
/// other open size is an error that names the input.
void make_static(Graph& graph, const ShapeOptions& shapes, std::string_view target, Listener& listener);

}  // namespace edgewise
