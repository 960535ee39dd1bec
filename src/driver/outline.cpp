#include "driver/outline.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "driver/files.hpp"
#include "driver/layer_report.hpp"

namespace edgewise {
namespace {

using Kind = OutlineNode::Kind;

std::vector<OutlineNode> outline_graph(const Graph& graph) {
  std::vector<OutlineNode> outline;
  std::vector<std::set<size_t>> origins(graph.value_id_limit());
  for (const Value* input : graph.inputs()) {
    origins[input->id()] = {outline.size()};
    outline.push_back({Kind::kInput, input->name(), "Input", input->type()});
  }
  // Import may spell one node of the file as several, of which the last is drawn.
  const std::vector<Node*> nodes = graph.sorted_nodes();
  std::map<std::string_view, const Node*> last_of_source;
  for (const Node* node : nodes) {
    last_of_source[node->sources().name_or("")] = node;
  }
  for (const Node* node : nodes) {
    std::set<size_t> read;
    for (const Value* input : node->inputs()) {
      if (input != nullptr) read.insert(origins[input->id()].begin(), origins[input->id()].end());
    }
    const std::string_view name = node->sources().name_or("");
    if (last_of_source.at(name) == node) {
      const Type type = node->outputs().empty() ? Type() : node->output()->type();
      outline.push_back(
          {Kind::kNode, std::string(name), std::string(node->op().name()), type, {read.begin(), read.end()}});
      read = {outline.size() - 1};
    }
    for (const Value* output : node->outputs()) {
      origins[output->id()] = read;
    }
  }
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    const Value& output = *graph.outputs()[index];
    const std::set<size_t>& read = origins[output.id()];
    outline.push_back({Kind::kOutput, graph.output_name(index), "Output", output.type(), {read.begin(), read.end()}});
  }
  return outline;
}

std::vector<OutlineNode> outline_program(const Program& program) {
  std::vector<OutlineNode> outline;
  std::map<BufferId, size_t> origins;
  const auto origins_of = [&](const std::vector<BufferId>& buffers) {
    std::vector<size_t> places;
    for (const BufferId id : buffers) {
      if (origins.contains(id)) places.push_back(origins.at(id));
    }
    return places;
  };
  for (const BufferId id : program.inputs) {
    origins[id] = outline.size();
    outline.push_back({Kind::kInput, program.buffers[id].name, "Input", program.buffers[id].type});
  }
  for (const Step& step : program.steps) {
    if (step.outputs.empty()) continue;
    outline.push_back({Kind::kNode, std::string(step.sources.name_or("")), describe_operator(step),
                       program.buffers[step.outputs.front()].type, origins_of(step.inputs)});
    for (const BufferId id : step.outputs) {
      origins[id] = outline.size() - 1;
    }
  }
  for (const Program::Output& output : program.outputs) {
    outline.push_back(
        {Kind::kOutput, output.name, "Output", program.buffers[output.buffer].type, origins_of({output.buffer})});
  }
  return outline;
}

}  // namespace

std::vector<OutlineNode> outline_file(const std::string& path) {
  const ModelOrEngine file = load_model_or_engine(path, UnknownOperators::kKeep);
  const Model* model = std::get_if<Model>(&file.content);
  return model != nullptr ? outline_graph(model->graph) : outline_program(std::get<Engine>(file.content).program);
}

}  // namespace edgewise
