#include "onnx/dependencies.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

std::vector<std::string> free_names(const GraphProto& graph) {
  std::vector<std::string> names;
  for (const NodeProto& node : graph.nodes) {
    const std::vector<std::string> read = names_read_by(node);
    names.insert(names.end(), read.begin(), read.end());
  }
  for (const ValueInfoProto& output : graph.outputs) {
    names.push_back(output.name);
  }
  const std::unordered_set<std::string_view> defined = names_defined_in(graph);
  std::erase_if(names, [&](const std::string& name) { return name.empty() || defined.contains(name); });
  return names;
}

using Producers = std::unordered_map<std::string_view, size_t>;

Producers find_producers(const GraphProto& graph) {
  Producers producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& output : graph.nodes[i].outputs) {
      producers.emplace(output, i);
    }
  }
  return producers;
}

/// Every node that still waits reads from another such node, so walking backwards must come round.
[[noreturn]] void fail_on_cycle(const GraphProto& graph, const Producers& producers,
                                const std::vector<size_t>& waiting_for) {
  size_t node = std::find_if(waiting_for.begin(), waiting_for.end(), [](size_t count) { return count > 0; }) -
                waiting_for.begin();
  std::unordered_map<size_t, size_t> step_of_node;
  std::vector<std::string> path;
  while (step_of_node.emplace(node, path.size()).second) {
    for (const std::string& name : names_read_by(graph.nodes[node])) {
      const auto producer = producers.find(name);
      if (producer == producers.end() || waiting_for[producer->second] == 0) continue;
      path.push_back(fmt::format("'{}'", name));
      node = producer->second;
      break;
    }
  }
  fail("the graph has a cycle through {}; export the model again",
       join_some(std::span(path).subspan(step_of_node.at(node))));
}

}  // namespace

void for_each_graph_proto(const GraphProto& graph, FunctionRef<void(const GraphProto&)> visit) {
  visit(graph);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      for (const GraphProto& subgraph : attribute.graph) {
        for_each_graph_proto(subgraph, visit);
      }
    }
  }
}

std::unordered_set<std::string_view> names_defined_in(const GraphProto& graph) {
  std::unordered_set<std::string_view> names;
  for (const ValueInfoProto& input : graph.inputs) {
    names.insert(input.name);
  }
  for (const TensorProto& initializer : graph.initializers) {
    names.insert(initializer.name);
  }
  for (const SparseTensorProto& initializer : graph.sparse_initializers) {
    names.insert(initializer.values.name);
  }
  for (const NodeProto& node : graph.nodes) {
    names.insert(node.outputs.begin(), node.outputs.end());
  }
  return names;
}

std::vector<std::string> captured_names(const NodeProto& node) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (const AttributeProto& attribute : node.attributes) {
    for (const GraphProto& graph : attribute.graph) {
      for (const std::string& name : free_names(graph)) {
        if (seen.insert(name).second) names.push_back(name);
      }
    }
  }
  return names;
}

std::vector<std::string> names_read_by(const NodeProto& node) {
  std::vector<std::string> names = captured_names(node);
  names.insert(names.begin(), node.inputs.begin(), node.inputs.end());
  std::erase(names, "");
  return names;
}

std::vector<const NodeProto*> sort_nodes(const GraphProto& graph) {
  const Producers producers = find_producers(graph);
  std::vector<std::vector<size_t>> readers(graph.nodes.size());
  std::vector<size_t> waiting_for(graph.nodes.size(), 0);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : names_read_by(graph.nodes[i])) {
      const auto producer = producers.find(name);
      if (producer == producers.end()) continue;
      readers[producer->second].push_back(i);
      ++waiting_for[i];
    }
    if (waiting_for[i] == 0) ready.push(i);
  }
  std::vector<const NodeProto*> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(&graph.nodes[next]);
    for (const size_t reader : readers[next]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() != graph.nodes.size()) fail_on_cycle(graph, producers, waiting_for);
  return sorted;
}

}  // namespace edgewise
