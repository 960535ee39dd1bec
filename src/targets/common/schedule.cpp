#include "targets/common/schedule.hpp"

namespace edgewise {

Program schedule(const Graph& graph) {
  Program program;
  std::vector<BufferId> ids(graph.value_id_limit(), kNoBuffer);
  const auto buffer_of = [&](const Value* value) {
    if (value == nullptr) return kNoBuffer;
    BufferId& id = ids[value->id()];
    if (id != kNoBuffer) return id;
    id = static_cast<BufferId>(program.buffers.size());
    program.buffers.push_back({value->name(), value->type()});
    if (value->constant() != nullptr) {
      program.buffers.back().constant = *value->constant();
    } else {
      program.buffers.back().meaning = value->meaning();
    }
    return id;
  };
  const auto buffers_of = [&](const std::vector<Value*>& values) {
    std::vector<BufferId> buffers;
    buffers.reserve(values.size());
    for (const Value* value : values) {
      buffers.push_back(buffer_of(value));
    }
    return buffers;
  };

  program.inputs = buffers_of(graph.inputs());
  for (const Node* node : graph.sorted_nodes()) {
    Step step{node->op(), buffers_of(node->inputs()), buffers_of(node->outputs()), {}, node->sources()};
    for (const std::unique_ptr<Graph>& body : node->bodies()) {
      step.bodies.push_back(schedule(*body));
    }
    program.steps.push_back(std::move(step));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    program.outputs.push_back({graph.output_name(i), buffer_of(graph.outputs()[i])});
  }
  return program;
}

}  // namespace edgewise
