#include "driver/partition.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "driver/cut_points.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ir/unique_names.hpp"

namespace edgewise {
namespace {

/// A node that follows from constants alone is in no part of its own.
enum class Place { kHead, kBody, kTail, kAnywhere };

using NodeSet = std::vector<bool>;  // by node id

/// Decides the part of each node, and refuses cuts that make no sense.
class Placement {
 public:
  Placement(const Graph& graph, std::vector<CutPoint> from, std::vector<CutPoint> to)
      : graph_(graph),
        order_(graph.sorted_nodes()),
        from_(std::move(from)),
        to_(std::move(to)),
        places_(graph.node_id_limit(), Place::kTail) {
    place_constants();
    place_head();
    place_body();
  }

  Place of(const Node& node) const { return places_[node.id()]; }

  bool is_constant(const Value& value) const {
    return value.constant() != nullptr || (value.producer() != nullptr && of(*value.producer()) == Place::kAnywhere);
  }

  /// Whether it must pass between parts, if one reads what another has. A size that is known need not.
  bool crosses(const Value& value) const { return !is_constant(value) && (!value.fact().constant || is_named(value)); }

  bool is_named(const Value& value) const {
    const auto names_it = [&](const CutPoint& point) { return point.tensor == &value; };
    return std::any_of(from_.begin(), from_.end(), names_it) || std::any_of(to_.begin(), to_.end(), names_it);
  }

 private:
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

  void place_constants() {
    const auto is_fixed = [&](const Value* input) { return input == nullptr || is_constant(*input); };
    for (const Node* node : order_) {
      if (is_repeatable(*node) && std::all_of(node->inputs().begin(), node->inputs().end(), is_fixed)) {
        places_[node->id()] = Place::kAnywhere;
      }
    }
    for (const CutPoint& point : from_) {
      expect_variable(point, "--from");
    }
    for (const CutPoint& point : to_) {
      expect_variable(point, "--to");
    }
  }

  /// Neither a random nor a custom operator is.
  static bool is_repeatable(const Node& node) {
    bool repeatable = !node.op().traits().is_unpredictable;
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      for_each_node(*body,
                    [&](const Node& inner) { repeatable = repeatable && !inner.op().traits().is_unpredictable; });
    }
    return repeatable;
  }

  void expect_variable(const CutPoint& point, std::string_view flag) const {
    if (point.tensor != nullptr ? !is_constant(*point.tensor) : any_is(point.nodes, Place::kTail)) return;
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
      if (of(*node) == Place::kTail && before[node->id()] && !after[node->id()]) places_[node->id()] = Place::kHead;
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
      if (nodes.empty())
        fail_usage("--to names '{}', which is an input of the model; name what the body gives", point.name);
      if (any_is(nodes, Place::kHead)) {
        fail_usage("--to names '{}', which does not come after --from; the body runs from --from to --to", point.name);
      }
      last_nodes.insert(last_nodes.end(), nodes.begin(), nodes.end());
    }
    const NodeSet needed = with_ancestors(last_nodes);
    for (const Node* node : order_) {
      if (of(*node) == Place::kTail && (to_.empty() || needed[node->id()])) places_[node->id()] = Place::kBody;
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
  std::vector<Place> places_;  // by node id
};

/// Copies one part out of the whole.
class PartBuilder {
 public:
  /// The last part also gives the outputs that no part computes: constants, and inputs that pass through.
  PartBuilder(const Graph& whole, const Placement& placement, Place place, bool is_last)
      : whole_(whole),
        placement_(placement),
        place_(place),
        is_last_(is_last),
        order_(whole.sorted_nodes()),
        patch_(part_.graph),
        is_read_(whole.value_id_limit(), false),
        copies_(whole.value_id_limit(), nullptr) {}

  GraphPart build() {
    part_.name = kPartNames.at(static_cast<size_t>(place_));
    choose_outputs();
    const NodeSet needed = find_needed_nodes();
    for (const Value* value : computed_values(whole_)) {
      if (is_read_[value->id()] && !is_computed_here(*value) && placement_.crosses(*value)) add_input(*value);
    }
    for (const Node* node : order_) {
      if (needed[node->id()]) copy_node(*node);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      patch_.add_output(part_.outputs[i].name, copy_of(outputs_[i]));
    }
    patch_.commit();
    return std::move(part_);
  }

 private:
  bool is_computed_here(const Value& value) const {
    return value.producer() != nullptr && placement_.of(*value.producer()) == place_;
  }

  void choose_outputs() {
    std::set<std::string> names;
    const auto add = [&](const std::string& name, const Value* value) {
      if (!names.insert(name).second) return;
      part_.outputs.push_back({name, value->type()});
      outputs_.push_back(value);
      is_read_[value->id()] = true;
    };
    for (size_t i = 0; i < whole_.outputs().size(); ++i) {
      const Value* value = whole_.outputs()[i];
      const bool has_no_part = value->is_input() || placement_.is_constant(*value);
      if (has_no_part ? is_last_ : is_computed_here(*value)) add(whole_.output_name(i), value);
    }
    const auto is_elsewhere = [&](const Use& use) { return use.node != nullptr && placement_.of(*use.node) != place_; };
    for (const Value* value : computed_values(whole_)) {
      if (!is_computed_here(*value) || !placement_.crosses(*value)) continue;
      const bool is_read_later = std::any_of(value->uses().begin(), value->uses().end(), is_elsewhere);
      if (is_read_later || placement_.is_named(*value)) add(value->name(), value);
    }
  }

  /// Also notes what they read.
  NodeSet find_needed_nodes() {
    NodeSet needed(whole_.node_id_limit(), false);
    const auto is_read = [&](const Value* value) { return is_read_[value->id()]; };
    for (auto position = order_.rbegin(); position != order_.rend(); ++position) {
      const Node& node = **position;
      if (placement_.of(node) != place_ && placement_.of(node) != Place::kAnywhere) continue;
      if (std::none_of(node.outputs().begin(), node.outputs().end(), is_read)) continue;
      needed[node.id()] = true;
      for (const Value* input : node.inputs()) {
        if (input != nullptr) is_read_[input->id()] = true;
      }
    }
    return needed;
  }

  void add_input(const Value& value) {
    if (value.dtype() == DType::kUnknown) {
      fail(
          "'{}' would pass into the {}, but its type is unknown; cut elsewhere, or declare it in the model's "
          "value_info",
          value.name(), part_.name);
    }
    copies_[value.id()] = patch_.add_input(value.name(), {value.type()});
  }

  /// What has no copy by now is known before the run.
  Value* copy_of(const Value* value) {
    if (value == nullptr) return nullptr;
    Value*& copy = copies_[value->id()];
    if (copy == nullptr) copy = patch_.constant(value->fact().constant.value(), value->name());
    return copy;
  }

  void copy_node(const Node& node) {
    std::vector<Value*> inputs;
    for (const Value* input : node.inputs()) {
      inputs.push_back(copy_of(input));
    }
    const Node* copy = patch_.add_copy_of(node, std::move(inputs));
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      copies_[node.output(i)->id()] = copy->output(i);
      patch_.rename(copy->output(i), node.output(i)->name());
    }
  }

  const Graph& whole_;
  const Placement& placement_;
  Place place_;
  bool is_last_;
  std::vector<Node*> order_;
  GraphPart part_;
  Patch patch_;
  std::vector<const Value*> outputs_;
  std::vector<bool> is_read_;  // by value id
  std::vector<Value*> copies_;
};

std::vector<CutPoint> find_cut_points(const Graph& graph, const std::vector<std::string>& names,
                                      std::string_view flag) {
  std::vector<CutPoint> points;
  for (const std::string& name : names) {
    points.push_back(find_cut_point(graph, name, flag));
  }
  return points;
}

/// Import makes values that have no name. Unlike name_values, this never takes a name away from a later value.
void name_the_nameless(Graph& graph) {
  const std::vector<Value*> values = computed_values(graph);
  UniqueNames names;
  for (const Value* value : values) {
    names.reserve(value->name());
  }
  Patch patch(graph);
  for (Value* value : values) {
    if (!value->name().empty() || value->producer() == nullptr) continue;
    patch.rename(value, names.claim(fmt::format("{}_value", value->producer()->sources().name_or("inner"))));
  }
  patch.commit();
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
    GraphPart part = PartBuilder(graph, placement, place, place == last).build();
    if (!part.outputs.empty()) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace edgewise
