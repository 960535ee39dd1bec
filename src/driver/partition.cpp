#include "driver/partition.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "driver/cut_points.hpp"

namespace edgewise {
namespace {

/// A node that follows from constants alone is in no part of its own.
enum class Place { kHead, kBody, kTail, kAnywhere = PartMap::kEveryPart };

using NodeSet = std::vector<bool>;  // by node id

/// Decides the part of each node, and refuses cuts that make no sense.
class Placement {
 public:
  Placement(const Graph& graph, std::vector<CutPoint> from, std::vector<CutPoint> to)
      : graph_(graph),
        order_(graph.sorted_nodes()),
        from_(std::move(from)),
        to_(std::move(to)),
        map_(graph, static_cast<int>(Place::kTail)) {
    refuse_constants();
    place_head();
    place_body();
  }

  const PartMap& map() const { return map_; }
  Place of(const Node& node) const { return static_cast<Place>(map_.of(node)); }

  std::vector<const Value*> named_tensors() const {
    std::vector<const Value*> tensors;
    for (const std::vector<CutPoint>* points : {&from_, &to_}) {
      for (const CutPoint& point : *points) {
        if (point.tensor != nullptr) tensors.push_back(point.tensor);
      }
    }
    return tensors;
  }

 private:
  void put(const Node& node, Place place) { map_.put(node, static_cast<int>(place)); }

  /// The nodes that a point names, or the one that computes its tensor.
  static std::vector<const Node*> nodes_of(const CutPoint& point) {
    if (point.tensor != nullptr && point.tensor->producer() != nullptr) return {point.tensor->producer()};
    return point.nodes;
  }

  bool any_is(const std::vector<const Node*>& nodes, Place place) const {
    return std::any_of(nodes.begin(), nodes.end(), [&](const Node* node) { return of(*node) == place; });
  }

  NodeSet set_of(const std::vector<const Node*>& nodes) const {
    NodeSet set(graph_.node_id_limit(), false);
    for (const Node* node : nodes) {
      set[node->id()] = true;
    }
    return set;
  }

  NodeSet with_ancestors(const std::vector<const Node*>& nodes) const {
    NodeSet set = set_of(nodes);
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      if (!set[(*node)->id()]) continue;
      for (const Value* input : (*node)->inputs()) {
        if (input != nullptr && input->producer() != nullptr) set[input->producer()->id()] = true;
      }
    }
    return set;
  }

  NodeSet with_descendants(const std::vector<const Node*>& nodes) const {
    NodeSet set = set_of(nodes);
    for (const Node* node : order_) {
      for (const Value* input : node->inputs()) {
        if (input != nullptr && input->producer() != nullptr && set[input->producer()->id()]) set[node->id()] = true;
      }
    }
    return set;
  }

  void refuse_constants() const {
    for (const CutPoint& point : from_) {
      expect_variable(point, "--from");
    }
    for (const CutPoint& point : to_) {
      expect_variable(point, "--to");
    }
  }

  void expect_variable(const CutPoint& point, std::string_view flag) const {
    if (point.tensor != nullptr ? !map_.is_constant(*point.tensor) : any_is(point.nodes, Place::kTail)) return;
    fail_usage(
        "{} names '{}', which is constant and goes with whatever reads it; name something that depends on the inputs",
        flag, point.name);
  }

  void place_head() {
    std::vector<const Node*> first_nodes;
    std::vector<const Node*> all_nodes;
    for (const CutPoint& point : from_) {
      for (const Node* node : nodes_of(point)) {
        if (of(*node) == Place::kAnywhere) continue;
        all_nodes.push_back(node);
        if (point.tensor == nullptr) first_nodes.push_back(node);
      }
    }
    const NodeSet before = with_ancestors(all_nodes);
    const NodeSet after = with_descendants(first_nodes);
    for (const Node* node : order_) {
      if (of(*node) == Place::kTail && before[node->id()] && !after[node->id()]) put(*node, Place::kHead);
    }
    for (const CutPoint& point : from_) {
      if (point.tensor == nullptr || !any_is(nodes_of(point), Place::kTail)) continue;
      fail_usage(
          "--from names the tensor '{}', which is computed after a node that --from puts in the body; leave out one",
          point.name);
    }
  }

  void place_body() {
    std::vector<const Node*> last_nodes;
    for (const CutPoint& point : to_) {
      const std::vector<const Node*> nodes = nodes_of(point);
      if (nodes.empty()) {
        fail_usage("--to names '{}', which is an input of the model; name what the body gives", point.name);
      }
      if (any_is(nodes, Place::kHead)) {
        fail_usage("--to names '{}', which does not come after --from; the body runs from --from to --to", point.name);
      }
      last_nodes.insert(last_nodes.end(), nodes.begin(), nodes.end());
    }
    const NodeSet needed = with_ancestors(last_nodes);
    for (const Node* node : order_) {
      if (of(*node) == Place::kTail && (to_.empty() || needed[node->id()])) put(*node, Place::kBody);
    }
    for (const CutPoint& point : from_) {
      if (any_is(point.tensor != nullptr ? readers_of(*point.tensor) : point.nodes, Place::kBody)) continue;
      fail_usage("--from names '{}', but the body would not use it: it {}", point.name,
                 to_.empty() ? "leads to no node after the head" : "does not lead to --to, or only through the head");
    }
  }

  static std::vector<const Node*> readers_of(const Value& value) {
    std::vector<const Node*> readers;
    for (const Use& use : value.uses()) {
      if (use.node != nullptr) readers.push_back(use.node);
    }
    return readers;
  }

  const Graph& graph_;
  std::vector<Node*> order_;
  std::vector<CutPoint> from_;
  std::vector<CutPoint> to_;
  PartMap map_;
};

std::vector<CutPoint> find_cut_points(const Graph& graph, const std::vector<std::string>& names,
                                      std::string_view flag) {
  std::vector<CutPoint> points;
  for (const std::string& name : names) {
    points.push_back(find_cut_point(graph, name, flag));
  }
  return points;
}

}  // namespace

std::vector<GraphPart> partition(Graph& graph, const std::vector<std::string>& from,
                                 const std::vector<std::string>& to) {
  const Placement placement(graph, find_cut_points(graph, from, "--from"), find_cut_points(graph, to, "--to"));
  name_the_nameless(graph);
  std::vector<GraphPart> parts;
  const std::vector<Node*> nodes = graph.sorted_nodes();
  const auto is_in_tail = [&](const Node* node) { return placement.of(*node) == Place::kTail; };
  const Place last = std::any_of(nodes.begin(), nodes.end(), is_in_tail) ? Place::kTail : Place::kBody;
  for (const Place place : {Place::kHead, Place::kBody, Place::kTail}) {
    const auto index = static_cast<int>(place);
    GraphPart part = extract_part(graph, placement.map(),
                                  {std::string(kPartNames.at(index)), index, place == last, placement.named_tensors()});
    if (!part.outputs.empty()) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace edgewise
