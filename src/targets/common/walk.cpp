#include "targets/common/walk.hpp"

#include <vector>

namespace edgewise {

void for_each_surviving_node(const Graph& graph, FunctionRef<void(const Node&)> visit) {
  std::vector<size_t> ids;
  for (const Node* node : graph.sorted_nodes()) {
    ids.push_back(node->id());
  }
  for (const size_t id : ids) {
    if (const Node* node = graph.find_node(id)) visit(*node);
  }
}

}  // namespace edgewise
