#include "ir/parts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ir/unique_names.hpp"

namespace edgewise {
namespace {

/// Neither a random nor a custom operator is.
bool is_repeatable(const Node& node) {
  bool repeatable = !node.op().traits().is_unpredictable && !node.op().traits().has_effect;
  for (const std::unique_ptr<Graph>& body : node.bodies()) {
    for_each_node(*body, [&](const Node& inner) { repeatable = repeatable && !inner.op().traits().is_unpredictable; });
  }
  return repeatable;
}

/// Copies one part out of the whole.
class PartBuilder {
 public:
  PartBuilder(const Graph& whole, const PartMap& map, const PartRequest& request)
      : whole_(whole),
        map_(map),
        request_(request),
        order_(whole.sorted_nodes()),
        patch_(part_.graph),
        is_read_(whole.value_id_limit(), false),
        copies_(whole.value_id_limit(), nullptr) {}

  GraphPart build() {
    part_.name = request_.name;
    choose_outputs();
    const std::vector<bool> needed = find_needed_nodes();
    for (const Value* value : computed_values(whole_)) {
      if (is_read_[value->id()] && !is_computed_here(*value) && crosses(*value)) add_input(*value);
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
  bool is_shown(const Value& value) const { return std::ranges::count(request_.shown, &value) > 0; }

  /// Whether it must pass between parts, if one reads what another has. A size that is known need not.
  bool crosses(const Value& value) const {
    return !map_.is_constant(value) && (!value.fact().constant || is_shown(value));
  }

  bool is_computed_here(const Value& value) const {
    return value.producer() != nullptr && map_.of(*value.producer()) == request_.part;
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
      const bool has_no_part = value->is_input() || map_.is_constant(*value);
      if (has_no_part ? request_.is_last : is_computed_here(*value)) add(whole_.output_name(i), value);
    }
    const auto is_elsewhere = [&](const Use& use) {
      return use.node != nullptr && map_.of(*use.node) != request_.part;
    };
    for (const Value* value : computed_values(whole_)) {
      if (!is_computed_here(*value) || !crosses(*value)) continue;
      const bool is_read_later = std::any_of(value->uses().begin(), value->uses().end(), is_elsewhere);
      if (is_read_later || is_shown(*value)) add(value->name(), value);
    }
  }

  /// Also notes what they read.
  std::vector<bool> find_needed_nodes() {
    std::vector<bool> needed(whole_.node_id_limit(), false);
    const auto is_read = [&](const Value* value) { return is_read_[value->id()]; };
    for (auto position = order_.rbegin(); position != order_.rend(); ++position) {
      const Node& node = **position;
      if (map_.of(node) != request_.part && map_.of(node) != PartMap::kEveryPart) continue;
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
  const PartMap& map_;
  const PartRequest& request_;
  std::vector<Node*> order_;
  GraphPart part_;
  Patch patch_;
  std::vector<const Value*> outputs_;
  std::vector<bool> is_read_;  // by value id
  std::vector<Value*> copies_;
};

}  // namespace

PartMap::PartMap(const Graph& graph, int part) : parts_(graph.node_id_limit(), part) {
  const auto is_fixed = [&](const Value* input) { return input == nullptr || is_constant(*input); };
  for (const Node* node : graph.sorted_nodes()) {
    if (is_repeatable(*node) && std::ranges::all_of(node->inputs(), is_fixed)) put(*node, kEveryPart);
  }
}

bool PartMap::is_constant(const Value& value) const {
  return value.constant() != nullptr || (value.producer() != nullptr && of(*value.producer()) == kEveryPart);
}

GraphPart extract_part(const Graph& whole, const PartMap& map, const PartRequest& request) {
  return PartBuilder(whole, map, request).build();
}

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

Graph join_parts(std::span<const Graph* const> parts, std::span<const std::string> outputs,
                 std::span<const std::string> first_inputs) {
  Graph whole;
  Patch patch(whole);
  std::map<std::string, Value*> values;
  const auto value_for = [&](const Value& input) {
    Value*& value = values[input.name()];
    if (value == nullptr) value = patch.add_input(input.name(), {input.type()});
    if (!value->type().is_compatible_with(input.type())) {
      fail("one part takes '{}' as {}, but it is {}", input.name(), input.type().to_string(),
           value->type().to_string());
    }
    return value;
  };
  for (const std::string& name : first_inputs) {
    for (const Graph* part : parts) {
      const auto found = std::ranges::find(part->inputs(), name, &Value::name);
      if (found != part->inputs().end()) value_for(**found);
    }
  }
  for (const Graph* part : parts) {
    std::vector<Value*> inputs;
    for (const Value* input : part->inputs()) {
      inputs.push_back(value_for(*input));
    }
    const std::vector<Value*> results = patch.add_copy_of(*part, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      values[part->output_name(i)] = results[i];
    }
  }
  for (const std::string& name : outputs) {
    if (!values.contains(name)) fail("no part gives the output '{}'", name);
    patch.add_output(name, values[name]);
  }
  patch.commit();
  return whole;
}

}  // namespace edgewise
