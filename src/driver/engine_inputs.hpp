#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/shapes.hpp"

namespace edgewise {

/// What something that runs will take.
struct InputShapes {
  std::vector<Port> ports;
  std::map<std::string, ShapeRange> ranges;  // by name
};

/// An engine's inputs, with `options.fixed` pinned and `options.opt` in place of its own. Both must lie within its
/// ranges, which only compiling again can change.
InputShapes choose_engine_inputs(const Engine& engine, const ShapeOptions& options);

}  // namespace edgewise
