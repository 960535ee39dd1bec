#include "ir/interpreter.hpp"

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "ir/inferred_body.hpp"
#include "ops/evaluation.hpp"

namespace edgewise {
namespace {

class InterpretedBody : public Body {
 public:
  explicit InterpretedBody(const Graph& graph) : graph_(graph) {}

  /// For a loop that makes no trip. On a copy, as other threads may be running the graph.
  std::vector<Fact> infer(std::span<const Fact> inputs) override {
    Graph copy = graph_.clone();
    return InferredBody(copy).infer(inputs);
  }

  std::vector<Datum> run(std::span<const Datum> inputs) override { return interpret(graph_, inputs); }

 private:
  const Graph& graph_;
};

/// The values that are alive. Each is dropped after its last reader.
class Store {
 public:
  explicit Store(const Graph& graph) : data_(graph.value_id_limit()), reads_(graph.value_id_limit(), 0) {}

  void put(const Value& value, Datum datum) {
    if (!value.uses().empty()) data_[value.id()] = std::move(datum);
  }

  std::vector<Datum> take(const std::vector<Value*>& values) {
    std::vector<Datum> taken;
    for (const Value* value : values) {
      if (value == nullptr) {
        taken.emplace_back();
      } else if (value->constant() != nullptr) {
        taken.emplace_back(*value->constant());
      } else {
        taken.push_back(data_[value->id()]);
        if (++reads_[value->id()] == value->uses().size()) data_[value->id()] = {};
      }
    }
    return taken;
  }

 private:
  std::vector<Datum> data_;
  std::vector<size_t> reads_;
};

std::vector<Datum> run_node(const Node& node, std::span<const Datum> inputs) {
  std::vector<std::unique_ptr<Body>> owned;
  std::vector<Body*> bodies;
  for (const std::unique_ptr<Graph>& body : node.bodies()) {
    bodies.push_back(owned.emplace_back(std::make_unique<InterpretedBody>(*body)).get());
  }
  try {
    return evaluate(node.op(), inputs, node.outputs().size(), bodies);
  } catch (const Error& error) {
    throw error.within(node.describe());
  }
}

}  // namespace

std::vector<Datum> interpret(const Graph& graph, std::span<const Datum> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    fail("the graph takes {} inputs, but is given {}", graph.inputs().size(), inputs.size());
  }
  Store store(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = *graph.inputs()[i];
    if (graph.role() == Graph::Role::kMain && inputs[i].is_tensor() && input.type().is_tensor() &&
        !input.type().is_compatible_with(inputs[i].type())) {
      fail("the input '{}' must be {}, but is {}", input.name(), input.type().to_string(),
           inputs[i].type().to_string());
    }
    store.put(input, inputs[i]);
  }
  for (const Node* node : graph.sorted_nodes()) {
    allow_interrupt();
    std::vector<Datum> results = run_node(*node, store.take(node->inputs()));
    for (size_t i = 0; i < results.size(); ++i) {
      store.put(*node->output(i), std::move(results[i]));
    }
  }
  return store.take(graph.outputs());
}

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> outputs;
  for (const Datum& output : interpret(graph, std::vector<Datum>(inputs.begin(), inputs.end()))) {
    outputs.push_back(output.tensor());
  }
  return outputs;
}

}  // namespace edgewise
