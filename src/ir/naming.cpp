#include "ir/naming.hpp"

#include "ir/patch.hpp"
#include "ir/unique_names.hpp"

namespace edgewise {

std::vector<Value*> computed_values(const Graph& graph) {
  std::vector<Value*> values = graph.inputs();
  for (const Node* node : graph.sorted_nodes()) {
    values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  }
  return values;
}

void name_values(Graph& graph) {
  UniqueNames names;
  for_each_graph(graph, [&](Graph& part) {
    Patch patch(part);
    for (Value* value : computed_values(part)) {
      std::string stem = value->name();
      if (stem.empty()) stem = value->producer() != nullptr ? value->producer()->sources().name_or("value") : "input";
      const std::string name = names.claim(stem);
      if (name != value->name()) patch.rename(value, name);
    }
    patch.commit();
  });
}

void note_meanings(Graph& graph) {
  for_each_graph(graph, [](Graph& part) {
    Patch patch(part);
    for (Value* value : computed_values(part)) {
      if (!value->name().empty()) patch.set_meaning(value, std::make_shared<Meaning>(Meaning{value->name()}));
    }
    patch.commit();
  });
}

}  // namespace edgewise
