#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.hpp"
#include "ops/builder.hpp"

namespace edgewise {

/// Everything about a new node, for the cases that `Patch::add` does not cover.
struct NodeSpec {
  Op op;
  std::vector<Value*> inputs;
  size_t output_count = 1;
  std::vector<std::unique_ptr<Graph>> bodies = {};
  Provenance sources = {};  // left empty, it becomes that of the nodes which the patch removes
};

/// A change to a graph, and the only way to make one. Nothing happens until `commit`, so a rule may give up half way.
class Patch : public Builder {
 public:
  /// New nodes take the place of `anchor` in the order. Without one they go last.
  explicit Patch(Graph& graph, const Node* anchor = nullptr);

  const Graph& graph() const { return graph_; }

  /// Its fact is inferred at once, which fails on a node that cannot run.
  Node* add_node(NodeSpec spec);
  Value* add(const Op& op, std::vector<Value*> inputs);

  Value* constant(Tensor tensor) override;
  Value* constant(Tensor tensor, std::string name);
  std::vector<Operand*> build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) override;

  /// A node like `node`, with its bodies and sources, on other inputs.
  Node* add_copy_of(const Node& node, std::vector<Value*> inputs);

  /// Copies all of another graph, fed by `inputs`, and returns what stands for its outputs.
  std::vector<Value*> add_copy_of(const Graph& source, const std::vector<Value*>& inputs);

  /// Makes every reader of `old_value` read `new_value`, except the nodes of this patch. The types must be compatible.
  /// What is then no longer read goes away.
  void replace(Value* old_value, Value* new_value);

  /// The same for each output of `node`.
  void replace(const Node& node, const Node& replacement);

  /// Replaces `node` by its operator's expansion. Returns false where there is none, and must then not be committed.
  bool replace_by_expansion(const Node& node);

  /// Changes one reader only.
  void redirect(Use use, Value* new_value);

  void rename(Value* value, std::string name);
  void set_meaning(Value* value, SharedMeaning meaning);
  Value* add_input(std::string name, Fact fact);
  void add_output(std::string name, Value* value);

  /// Committing then infers the whole graph again.
  void set_input_fact(Value* input, Fact fact);

  /// Applies the change, and returns the ids of the nodes that it added or whose neighbours it changed.
  std::vector<size_t> commit();

 private:
  Value* new_value();
  void adopt_additions(std::vector<size_t>& touched);
  void link(Use use, Value* value);
  void unlink(Use use);
  void apply_replacement(Value* old_value, Value* new_value, size_t first_new_node, std::vector<size_t>& touched);
  Provenance remove_dead(std::vector<size_t>& touched);

  Graph& graph_;
  std::optional<size_t> place_;
  Provenance anchor_sources_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<Value>> values_;
  std::vector<std::pair<Value*, Value*>> replacements_;
  std::vector<std::pair<Use, Value*>> redirections_;
  std::vector<std::pair<Value*, std::string>> names_;
  std::vector<std::pair<Value*, SharedMeaning>> meanings_;
  std::vector<std::pair<std::string, Value*>> outputs_;
  std::vector<std::pair<Value*, Fact>> input_facts_;
  std::vector<size_t> maybe_dead_;  // ids of values that lost a reader, or never had one
};

/// What a Term or an expansion built with a Patch is one of the graph's values.
inline Value* value_of(Operand* operand) { return static_cast<Value*>(operand); }

}  // namespace edgewise
