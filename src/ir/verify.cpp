#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "ir/graph.hpp"
#include "ops/inference.hpp"

namespace edgewise {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), defined_(graph.value_id_limit(), nullptr) {}

  void run() {
    for (const Value* input : graph_.inputs()) {
      define(*input);
    }
    for (const Node* node : graph_.sorted_nodes()) {
      check_links(*node);
      check_facts(*node);
    }
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      read(graph_.outputs()[i], {nullptr, i});
    }
    for (const Value* value : defined_) {
      if (value == nullptr) continue;
      for (const Use& use : value->uses()) {
        const Value* read = use.node != nullptr ? use.node->input(use.index) : graph_.outputs().at(use.index);
        const bool was_seen = uses_.erase({use.node, use.index}) == 1;
        if (read != value || !was_seen) fail_internal("'{}' lists a reader that it does not have", value->name());
      }
    }
    if (!uses_.empty()) fail_internal("a value does not list one of its readers");
  }

 private:
  void define(const Value& value) { defined_.at(value.id()) = &value; }

  void read(const Value* value, Use use) {
    if (value->constant() != nullptr) define(*value);
    if (defined_.at(value->id()) != value) fail_internal("'{}' is read, but is no value of this graph", value->name());
    uses_.emplace(use.node, use.index);
  }

  void check_links(const Node& node) {
    Node* self = graph_.find_node(node.id());
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) != nullptr) read(node.input(i), {self, i});
    }
    bool needed = node.op().traits().has_effect;
    for (const Value* output : node.outputs()) {
      if (output->producer() != &node) fail_internal("{} does not own its output", node.describe());
      needed = needed || !output->uses().empty();
      define(*output);
    }
    if (!needed) fail_internal("{} is dead", node.describe());
  }

  void check_facts(const Node& node) const {
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      verify(*body);
    }
    const bool has_types = std::none_of(node.outputs().begin(), node.outputs().end(),
                                        [](const Value* output) { return output->dtype() == DType::kUnknown; });
    if (!node.bodies().empty() || !has_types) return;
    const std::vector<Fact> facts = infer_types(node.op(), node.input_facts(), node.outputs().size());
    for (size_t i = 0; i < facts.size(); ++i) {
      if (facts[i].type.is_compatible_with(node.output(i)->type())) continue;
      fail_internal("{} gives {}, but its output is marked {}", node.describe(), facts[i].type.to_string(),
                    node.output(i)->type().to_string());
    }
  }

  const Graph& graph_;
  std::vector<const Value*> defined_;
  std::set<std::pair<const Node*, size_t>> uses_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace edgewise
