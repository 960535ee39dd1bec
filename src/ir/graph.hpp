#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ops/meaning.hpp"
#include "ops/op.hpp"
#include "ops/provenance.hpp"

namespace edgewise {

class Graph;
class Node;

struct Use {
  Node* node;  // null for an output of the graph
  size_t index;
};

/// An input of the graph, a constant, or an output of a node. It is assigned once.
class Value : public Operand {
 public:
  /// Dense, and never used again within its graph: good for side tables.
  size_t id() const { return id_; }

  /// May be empty, and need not be unique. A value that replaces another inherits its name.
  const std::string& name() const { return name_; }

  /// Null unless `note_meanings` has run. It is inherited as the name is.
  const SharedMeaning& meaning() const { return meaning_; }

  /// Null for an input or a constant.
  Node* producer() const { return producer_; }

  /// Null unless the graph stores it. `fact().constant` also knows small results that nodes have yet to compute.
  const Tensor* constant() const { return producer_ == nullptr && !is_input_ ? &*fact_.constant : nullptr; }

  bool is_input() const { return is_input_; }
  bool is_output() const;

  /// Of an input: its place among the graph's.
  size_t input_index() const { return input_index_; }

  std::span<const Use> uses() const { return uses_; }

  /// The node that reads it, if nothing else does. Taps do not count, so that tapping never changes what is fused.
  Node* sole_consumer() const;

 private:
  friend class Graph;
  friend class Patch;

  size_t id_ = 0;
  std::string name_;
  SharedMeaning meaning_;
  Node* producer_ = nullptr;
  bool is_input_ = false;
  uint32_t input_index_ = 0;
  std::vector<Use> uses_;
};

class Node {
 public:
  size_t id() const { return id_; }
  const Op& op() const { return op_; }

  template <class T>
  const T* as() const {
    return op_.as<T>();
  }

  /// Null where an optional input is left out. The last is never null.
  const std::vector<Value*>& inputs() const { return inputs_; }
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }

  /// Null where the input is left out, or is not a constant of the graph.
  const Tensor* constant_input(size_t index) const;
  std::vector<const Fact*> input_facts() const;

  const std::vector<Value*>& outputs() const { return outputs_; }
  Value* output(size_t index = 0) const { return outputs_[index]; }

  const std::vector<std::unique_ptr<Graph>>& bodies() const { return bodies_; }

  const Provenance& sources() const { return sources_; }

  /// "node 'conv1' (Conv)", in the user's names, for messages.
  std::string describe() const { return sources_.describe(op_.name()); }

 private:
  friend class Graph;
  friend class Patch;

  explicit Node(Op op) : op_(std::move(op)) {}

  size_t id_ = 0;
  size_t place_ = 0;  // in the user's order, which a replacement inherits
  Op op_;
  std::vector<Value*> inputs_;
  std::vector<size_t> use_slots_;  // where each input lists this node, so that unlinking takes constant time
  std::vector<Value*> outputs_;
  std::vector<std::unique_ptr<Graph>> bodies_;
  Provenance sources_;
};

inline bool is_weighted(const Node& node) { return node.op().traits().quant_role == QuantRole::kWeighted; }

/// Whether it converts to or from codes. The node may be null, as a value's producer is.
inline bool is_boundary(const Node* node) {
  return node != nullptr && node->op().traits().quant_role == QuantRole::kBoundary;
}

/// A dataflow graph in SSA form, with use lists. It holds no dead node, and only a Patch changes it.
class Graph {
 public:
  /// A body tolerates nodes that cannot run, as it may be a branch that is never taken. Their results have no type.
  enum class Role { kMain, kBody };

  explicit Graph(Role role = Role::kMain) : role_(role) {}

  /// Shares the weights.
  Graph clone() const;

  Role role() const { return role_; }
  const std::vector<Value*>& inputs() const { return inputs_; }
  const std::vector<Value*>& outputs() const { return outputs_; }
  const std::string& output_name(size_t index) const { return output_names_[index]; }

  std::vector<Port> input_ports() const;
  std::vector<Port> output_ports() const;

  /// Each node after those it reads from, and otherwise in the user's order. Fails on a cycle.
  std::vector<Node*> sorted_nodes() const;

  /// Null once the node is gone.
  Node* find_node(size_t id) const { return nodes_[id].get(); }

  /// Without the nodes of bodies.
  size_t node_count() const { return node_count_; }

  /// Bounds on the ids, for sizing side tables.
  size_t node_id_limit() const { return nodes_.size(); }
  size_t value_id_limit() const { return values_.size(); }

  /// Infers a node again, and returns whether it learned anything. Errors name the node.
  bool infer(Node& node);

  /// Infers every node again.
  void infer_all();

 private:
  friend class Patch;

  Role role_;
  std::vector<std::unique_ptr<Node>> nodes_;    // by id, with holes
  std::vector<std::unique_ptr<Value>> values_;  // likewise
  size_t node_count_ = 0;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  std::vector<size_t> output_slots_;
  std::vector<std::string> output_names_;
};

/// Calls `visit` for `graph` and then for every body within it. It may change the graph that it is given.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit);

/// Calls `visit` for every node in order, and for those of its bodies right after it.
void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit);

/// Checks the use lists, the order, and that every fact agrees with its operator. A failure is a bug in a pass.
void verify(const Graph& graph);

}  // namespace edgewise
