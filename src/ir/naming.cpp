#include "ir/naming.hpp"

#include <map>

#include <fmt/core.h>

#include "ir/patch.hpp"

namespace edgewise {

std::vector<Value*> computed_values(const Graph& graph) {
  std::vector<Value*> values = graph.inputs();
  for (const Node* node : graph.sorted_nodes()) {
    values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  }
  return values;
}

void name_values(Graph& graph) {
  std::map<std::string, int> copies;  // of each name that is taken
  for_each_graph(graph, [&](Graph& part) {
    Patch patch(part);
    for (Value* value : computed_values(part)) {
      std::string stem = value->name();
      if (stem.empty()) stem = value->producer() != nullptr ? value->producer()->sources().name_or("value") : "input";
      std::string name = stem;
      while (!copies.try_emplace(name, 0).second) {
        name = fmt::format("{}_{}", stem, ++copies[stem]);
      }
      if (name != value->name()) patch.rename(value, name);
    }
    patch.commit();
  });
}

}  // namespace edgewise
