#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.hpp"

namespace edgewise {

/// What a name of the user's stands for: a tensor, or else all the nodes that import made of one of theirs.
struct CutPoint {
  std::string name;
  const Value* tensor = nullptr;
  std::vector<const Node*> nodes = {};
};

/// Looks in the main graph, where a tensor goes before a node of the same name. For a name that is not there, it fails
/// with `flag` and the nearest names that are.
CutPoint find_cut_point(const Graph& graph, const std::string& name, std::string_view flag);

}  // namespace edgewise
