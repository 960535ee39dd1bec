#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "ir/graph.hpp"
#include "ir/unique_names.hpp"
#include "onnx/proto.hpp"

namespace edgewise {

/// The names that the graphs of one file share. They are unique throughout, as a subgraph sees those of the graphs
/// around it. For the same reason constants can live in the main graph, where each is written once.
class ExportNames {
 public:
  explicit ExportNames(const Graph& main_graph);

  /// For an input or output of the model.
  void reserve_port(const std::string& name);

  std::string claim(const std::string& wanted) { return values_.claim(wanted); }

  /// The name by which an opaque node's subgraph reads the value, if there is one; or its own; or `fallback`.
  std::string claim_for(const Value& value, const std::string& fallback);

  std::string claim_for_node(const Node& node, const std::string& op_type);
  std::string claim_for_node(const std::string& wanted) { return nodes_.claim(wanted); }

  /// The name of the initializer with this storage. `new_name` names it if there is none yet.
  const std::string& initializer(const Tensor& tensor, FunctionRef<std::string()> new_name);

  std::vector<TensorProto> take_initializers() { return std::move(initializers_); }

 private:
  struct Stored {
    Tensor tensor;  // keeps its address from being used again
    std::string name;
  };

  UniqueNames values_;
  UniqueNames nodes_;
  std::unordered_set<std::string_view> layer_names_;  // those of the nodes that are no Q/DQ
  std::unordered_set<std::string_view> weighted_names_;
  std::unordered_set<std::string> held_for_nodes_;   // the names of opaque nodes, until those claim them
  std::unordered_set<std::string> held_for_values_;  // likewise the names that their subgraphs capture
  std::vector<TensorProto> initializers_;
  std::map<std::tuple<const std::byte*, DType, Extents>, Stored> by_storage_;
};

}  // namespace edgewise
