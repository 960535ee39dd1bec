#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.hpp"

// Cutting a network into contexts: stretches of it that a device holds at once, and loads one after another.

namespace edgewise {

/// Nodes that stay together, such as a layer with its activation, or all of a LayerNorm.
struct NodeGroup {
  std::vector<const Node*> nodes;
  int64_t cost = 0;
};

/// The context of each node, by its id, along the graph's order. It takes the fewest contexts whose groups cost at most
/// `capacity` each, and among those the cuts that the fewest elements cross. A node in no group costs nothing. Fails,
/// naming the nodes, where what cannot be parted costs more.
std::vector<int> assign_contexts(const Graph& graph, std::span<const NodeGroup> groups, int64_t capacity);

}  // namespace edgewise
