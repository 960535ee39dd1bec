#include "ir/graph.hpp"

#include <algorithm>
#include <queue>

#include "base/error.hpp"
#include "ir/inferred_body.hpp"
#include "ir/patch.hpp"
#include "ir/well_formed.hpp"
#include "ops/control/if.hpp"
#include "ops/control/opaque.hpp"
#include "ops/inference.hpp"

namespace edgewise {
namespace {

/// Whether a result of the body may lack a type because of an opaque node, and not because the body cannot run.
bool hides_a_type(const std::unique_ptr<Graph>& body) {
  if (std::none_of(body->outputs().begin(), body->outputs().end(), lacks_dtype)) return false;
  bool hides = false;
  for_each_node(*body, [&](const Node& node) {
    if (node.op().is<ops::Opaque>() && std::any_of(node.outputs().begin(), node.outputs().end(), lacks_dtype)) {
      hides = true;
    }
  });
  return hides;
}

std::vector<Fact> infer_node(const Node& node) {
  if (node.op().is<ops::Opaque>()) {
    // What it declares holds even where its inputs have no type.
    std::vector<Fact> declared(node.outputs().size());
    Inference inference({}, declared, {});
    node.op().infer(inference);
    return declared;
  }
  std::vector<std::unique_ptr<Body>> owned;
  std::vector<Body*> bodies;
  for (const std::unique_ptr<Graph>& body : node.bodies()) {
    bodies.push_back(owned.emplace_back(std::make_unique<InferredBody>(*body)).get());
  }
  std::vector<Fact> facts = infer_outputs(node.op(), node.input_facts(), node.outputs().size(), bodies);
  // An If takes a branch without types for one that is never taken.
  if (node.op().is<ops::If>() && std::any_of(node.bodies().begin(), node.bodies().end(), hides_a_type)) {
    for (Fact& fact : facts) {
      fact = {fact.type};
      fact.type.shape.reset();
    }
  }
  return facts;
}

/// Inference makes a new unknown each time it meets a size that depends on data. Keeping the one from before lets
/// repeated inference come to rest.
void keep_earlier_unknowns(Type& fresh, const Type& earlier, uint64_t unknowns_before) {
  if (!fresh.shape || !earlier.shape || fresh.shape->size() != earlier.shape->size()) return;
  for (size_t axis = 0; axis < fresh.shape->size(); ++axis) {
    Dim& dim = (*fresh.shape)[axis];
    if (dim.has_unknown(unknowns_before) && (*earlier.shape)[axis].has_unknown()) dim = (*earlier.shape)[axis];
  }
}

}  // namespace

bool Value::is_output() const {
  return std::any_of(uses_.begin(), uses_.end(), [](const Use& use) { return use.node == nullptr; });
}

Node* Value::sole_consumer() const {
  Node* consumer = nullptr;
  for (const Use& use : uses_) {
    if (use.node == nullptr) return nullptr;
    if (use.node->op().traits().has_effect) continue;
    if (consumer != nullptr && consumer != use.node) return nullptr;
    consumer = use.node;
  }
  return consumer;
}

const Tensor* Node::constant_input(size_t index) const {
  return input(index) != nullptr ? input(index)->constant() : nullptr;
}

std::vector<const Fact*> Node::input_facts() const {
  std::vector<const Fact*> facts;
  facts.reserve(inputs_.size());
  for (const Value* value : inputs_) {
    facts.push_back(value != nullptr ? &value->fact() : nullptr);
  }
  return facts;
}

Graph Graph::clone() const {
  Graph copy(role_);
  Patch patch(copy);
  std::vector<Value*> inputs;
  for (const Value* input : inputs_) {
    inputs.push_back(patch.add_input(input->name(), input->fact()));
    patch.set_meaning(inputs.back(), input->meaning());
  }
  const std::vector<Value*> outputs = patch.add_copy_of(*this, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    patch.add_output(output_names_[i], outputs[i]);
  }
  patch.commit();
  return copy;
}

std::vector<Port> Graph::input_ports() const {
  std::vector<Port> ports;
  for (const Value* input : inputs_) {
    ports.push_back({input->name(), input->type()});
  }
  return ports;
}

std::vector<Port> Graph::output_ports() const {
  std::vector<Port> ports;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    ports.push_back({output_names_[i], outputs_[i]->type()});
  }
  return ports;
}

std::vector<Node*> Graph::sorted_nodes() const {
  using Key = std::pair<size_t, size_t>;  // place, id
  std::priority_queue<Key, std::vector<Key>, std::greater<>> ready;
  std::vector<size_t> waiting_for(nodes_.size(), 0);
  for (const std::unique_ptr<Node>& node : nodes_) {
    if (!node) continue;
    for (const Value* input : node->inputs_) {
      if (input != nullptr && input->producer_ != nullptr) ++waiting_for[node->id_];
    }
    if (waiting_for[node->id_] == 0) ready.emplace(node->place_, node->id_);
  }
  std::vector<Node*> sorted;
  sorted.reserve(node_count_);
  while (!ready.empty()) {
    sorted.push_back(nodes_[ready.top().second].get());
    ready.pop();
    for (const Value* output : sorted.back()->outputs_) {
      for (const Use& use : output->uses_) {
        if (use.node != nullptr && --waiting_for[use.node->id_] == 0) ready.emplace(use.node->place_, use.node->id_);
      }
    }
  }
  if (sorted.size() != node_count_) fail_internal("the graph has a cycle");
  return sorted;
}

bool Graph::infer(Node& node) {
  const uint64_t unknowns_before = Dim::unknowns_made();
  std::vector<Fact> facts(node.outputs_.size());
  try {
    facts = infer_node(node);
  } catch (const Error& error) {
    if (role_ == Role::kMain || error.kind() != ErrorKind::kBadInput) throw error.within(node.describe());
  }
  bool changed = false;
  for (size_t i = 0; i < facts.size(); ++i) {
    Fact& known = node.outputs_[i]->fact_;
    keep_earlier_unknowns(facts[i].type, known.type, unknowns_before);
    if (facts[i] == known) continue;
    known = std::move(facts[i]);
    changed = true;
  }
  return changed;
}

void Graph::infer_all() {
  for (Node* node : sorted_nodes()) {
    // An earlier unknown may have been an input's, which the new inputs need not share.
    for (Value* output : node->outputs_) {
      output->fact_ = {};
    }
    infer(*node);
  }
}

void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  visit(graph);
  for (const Node* node : graph.sorted_nodes()) {
    for (const std::unique_ptr<Graph>& body : node->bodies()) {
      for_each_graph(*body, visit);
    }
  }
}

void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit) {
  for (const Node* node : graph.sorted_nodes()) {
    visit(*node);
    for (const std::unique_ptr<Graph>& body : node->bodies()) {
      for_each_node(*body, visit);
    }
  }
}

}  // namespace edgewise
