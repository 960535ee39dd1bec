#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/graph.hpp"

// Cutting a graph into parts that run one after another and pass values by name, and joining such parts again.

namespace edgewise {

struct GraphPart {
  std::string name;
  Graph graph;

  /// Its outputs as the whole graph knows them, which may be more than the part can infer.
  std::vector<Port> outputs;
};

/// The part of each node, by its id. No node comes in an earlier part than one that it reads from.
class PartMap {
 public:
  /// For a node that follows from constants alone. It is copied into each part that reads it.
  static constexpr int kEveryPart = -1;

  /// All other nodes start in `part`.
  PartMap(const Graph& graph, int part);

  int of(const Node& node) const { return parts_[node.id()]; }
  void put(const Node& node, int part) { parts_[node.id()] = part; }
  bool is_constant(const Value& value) const;

 private:
  std::vector<int> parts_;
};

struct PartRequest {
  std::string name;
  int part;
  bool is_last;  // it also gives the outputs that no part computes: constants, and inputs that pass through
  std::vector<const Value*> shown = {};  // they are given even if no later part reads them, or they are known
};

/// A part takes what it reads of the inputs and of earlier parts, and gives what later parts read and its share of the
/// outputs. Every value needs a name; see `name_the_nameless`.
GraphPart extract_part(const Graph& whole, const PartMap& map, const PartRequest& request);

/// Import makes values that have no name. Unlike name_values, this never takes a name away from a later value.
void name_the_nameless(Graph& graph);

/// One graph of parts in their order. What no earlier part gives is an input; those of `first_inputs` come first.
Graph join_parts(std::span<const Graph* const> parts, std::span<const std::string> outputs,
                 std::span<const std::string> first_inputs = {});

}  // namespace edgewise
