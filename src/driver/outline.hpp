#pragma once

#include <string>
#include <vector>

#include "tensor/type.hpp"

namespace edgewise {

/// An input, a node or an output of a graph, to be drawn. Weights and the nodes within bodies have none.
struct OutlineNode {
  enum class Kind { kInput, kNode, kOutput };

  Kind kind;
  std::string name;
  std::string op;
  Type type;                        // of its first result
  std::vector<size_t> inputs = {};  // the places of earlier ones
};

/// The nodes of a model as the user wrote them, or the steps of an engine.
std::vector<OutlineNode> outline_file(const std::string& path);

}  // namespace edgewise
