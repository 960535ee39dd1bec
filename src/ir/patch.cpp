#include "ir/patch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/well_formed.hpp"

namespace edgewise {
namespace {

bool is_dead(const Node& node) {
  if (node.op().traits().has_effect) return false;
  return std::all_of(node.outputs().begin(), node.outputs().end(),
                     [](const Value* output) { return output->uses().empty(); });
}

void expect_compatible(const Value& old_value, const Value& new_value) {
  if (old_value.type().is_compatible_with(new_value.type())) return;
  fail_internal("a rewrite would turn '{}' from {} into {}", old_value.name(), old_value.type().to_string(),
                new_value.type().to_string());
}

}  // namespace

Patch::Patch(Graph& graph, const Node* anchor) : graph_(graph) {
  if (anchor == nullptr) return;
  place_ = anchor->place_;
  anchor_sources_ = anchor->sources_;
}

Value* Patch::new_value() { return values_.emplace_back(std::make_unique<Value>()).get(); }

Node* Patch::add_node(NodeSpec spec) {
  std::unique_ptr<Node> node(new Node(std::move(spec.op)));
  node->inputs_ = std::move(spec.inputs);
  while (!node->inputs_.empty() && node->inputs_.back() == nullptr) {
    node->inputs_.pop_back();
  }
  node->bodies_ = std::move(spec.bodies);
  node->sources_ = std::move(spec.sources);
  std::vector<std::unique_ptr<Value>> outputs;
  for (size_t i = 0; i < spec.output_count; ++i) {
    node->outputs_.push_back(outputs.emplace_back(std::make_unique<Value>()).get());
    outputs.back()->producer_ = node.get();
  }
  try {
    check_bodies_fit(*node);
  } catch (const Error& error) {
    throw error.within(node->describe());
  }
  graph_.infer(*node);
  std::move(outputs.begin(), outputs.end(), std::back_inserter(values_));
  return nodes_.emplace_back(std::move(node)).get();
}

Value* Patch::add(const Op& op, std::vector<Value*> inputs) { return add_node({op, std::move(inputs)})->output(); }

Value* Patch::constant(Tensor tensor) { return constant(std::move(tensor), ""); }

Value* Patch::constant(Tensor tensor, std::string name) {
  Value* value = new_value();
  value->fact_.type = tensor.type();
  value->fact_.constant = std::move(tensor);
  value->name_ = std::move(name);
  return value;
}

std::vector<Operand*> Patch::build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) {
  std::vector<Value*> values;
  values.reserve(inputs.size());
  for (Operand* input : inputs) {
    values.push_back(static_cast<Value*>(input));
  }
  const std::vector<Value*>& outputs = add_node({op, std::move(values), output_count})->outputs();
  return {outputs.begin(), outputs.end()};
}

Node* Patch::add_copy_of(const Node& node, std::vector<Value*> inputs) {
  NodeSpec spec{node.op_, std::move(inputs), node.outputs_.size(), {}, node.sources_};
  for (const std::unique_ptr<Graph>& body : node.bodies_) {
    spec.bodies.push_back(std::make_unique<Graph>(body->clone()));
  }
  return add_node(std::move(spec));
}

std::vector<Value*> Patch::add_copy_of(const Graph& source, const std::vector<Value*>& inputs) {
  if (inputs.size() != source.inputs().size()) fail_internal("a graph is copied with the wrong number of inputs");
  std::vector<Value*> copies(source.value_id_limit(), nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    copies[source.inputs()[i]->id_] = inputs[i];
  }
  const auto copies_of = [&](const std::vector<Value*>& originals) {
    std::vector<Value*> result;
    for (const Value* value : originals) {
      if (value != nullptr && copies[value->id_] == nullptr) {
        copies[value->id_] = constant(*value->constant(), value->name_);
      }
      result.push_back(value != nullptr ? copies[value->id_] : nullptr);
    }
    return result;
  };
  for (const Node* node : source.sorted_nodes()) {
    const Node* copy = add_copy_of(*node, copies_of(node->inputs_));
    for (size_t i = 0; i < node->outputs_.size(); ++i) {
      copy->outputs_[i]->name_ = node->outputs_[i]->name_;
      copy->outputs_[i]->meaning_ = node->outputs_[i]->meaning_;
      copies[node->outputs_[i]->id_] = copy->outputs_[i];
    }
  }
  return copies_of(source.outputs());
}

void Patch::replace(Value* old_value, Value* new_value) {
  expect_compatible(*old_value, *new_value);
  if (old_value != new_value) replacements_.emplace_back(old_value, new_value);
}

void Patch::replace(const Node& node, const Node& replacement) {
  for (size_t i = 0; i < node.outputs_.size(); ++i) {
    replace(node.outputs_[i], replacement.outputs_.at(i));
  }
}

bool Patch::replace_by_expansion(const Node& node) {
  // `expand` relies on a valid node wherever it knows a shape.
  const bool is_doubtful =
      std::ranges::any_of(node.inputs(), is_untyped) || std::ranges::all_of(node.outputs(), is_untyped);
  const bool has_shape = node.input(0) != nullptr && node.input(0)->shape() != nullptr;
  if (has_shape && is_doubtful) return false;
  const std::vector<Operand*> results = node.op().expand(*this, {node.inputs().begin(), node.inputs().end()});
  if (results.empty()) return false;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i)->uses().empty()) continue;
    if (i >= results.size() || results[i] == nullptr) return false;
    replace(node.output(i), static_cast<Value*>(results[i]));
  }
  return true;
}

void Patch::redirect(Use use, Value* new_value) {
  expect_compatible(use.node != nullptr ? *use.node->inputs_[use.index] : *graph_.outputs_[use.index], *new_value);
  redirections_.emplace_back(use, new_value);
}

void Patch::rename(Value* value, std::string name) { names_.emplace_back(value, std::move(name)); }

void Patch::set_meaning(Value* value, SharedMeaning meaning) { meanings_.emplace_back(value, std::move(meaning)); }

Value* Patch::add_input(std::string name, Fact fact) {
  Value* value = new_value();
  value->name_ = std::move(name);
  value->fact_ = std::move(fact);
  value->is_input_ = true;
  return value;
}

void Patch::add_output(std::string name, Value* value) { outputs_.emplace_back(std::move(name), value); }

void Patch::set_input_fact(Value* input, Fact fact) {
  if (fact != input->fact_) input_facts_.emplace_back(input, std::move(fact));
}

void Patch::link(Use use, Value* value) {
  (use.node != nullptr ? use.node->inputs_ : graph_.outputs_)[use.index] = value;
  (use.node != nullptr ? use.node->use_slots_ : graph_.output_slots_)[use.index] = value->uses_.size();
  value->uses_.push_back(use);
}

void Patch::unlink(Use use) {
  const auto slot_of = [&](Use of) -> size_t& {
    return (of.node != nullptr ? of.node->use_slots_ : graph_.output_slots_)[of.index];
  };
  Value* value = (use.node != nullptr ? use.node->inputs_ : graph_.outputs_)[use.index];
  const Use last = value->uses_.back();
  slot_of(last) = slot_of(use);
  value->uses_[slot_of(last)] = last;
  value->uses_.pop_back();
  maybe_dead_.push_back(value->id_);
}

void Patch::adopt_additions(std::vector<size_t>& touched) {
  for (std::unique_ptr<Value>& value : values_) {
    value->id_ = graph_.values_.size();
    maybe_dead_.push_back(value->id_);
    if (value->is_input_) {
      value->input_index_ = static_cast<uint32_t>(graph_.inputs_.size());
      graph_.inputs_.push_back(value.get());
    }
    graph_.values_.push_back(std::move(value));
  }
  for (std::unique_ptr<Node>& node : nodes_) {
    node->id_ = graph_.nodes_.size();
    node->place_ = place_.value_or(node->id_);
    node->use_slots_.resize(node->inputs_.size());
    for (size_t i = 0; i < node->inputs_.size(); ++i) {
      if (node->inputs_[i] != nullptr) link({node.get(), i}, node->inputs_[i]);
    }
    touched.push_back(node->id_);
    graph_.nodes_.push_back(std::move(node));
    ++graph_.node_count_;
  }
  for (auto& [name, value] : outputs_) {
    graph_.output_names_.push_back(std::move(name));
    graph_.outputs_.emplace_back();
    graph_.output_slots_.emplace_back();
    link({nullptr, graph_.outputs_.size() - 1}, value);
  }
}

void Patch::apply_replacement(Value* old_value, Value* new_value, size_t first_new_node, std::vector<size_t>& touched) {
  const std::vector<Use> uses = old_value->uses_;
  for (const Use& use : uses) {
    if (use.node != nullptr && use.node->id_ >= first_new_node) continue;
    unlink(use);
    link(use, new_value);
    if (use.node != nullptr) touched.push_back(use.node->id_);
  }
  if (new_value->name_.empty() && old_value->uses_.empty() && !old_value->is_input_) {
    new_value->name_ = old_value->name_;
  }
  if (new_value->meaning_ == nullptr) new_value->meaning_ = old_value->meaning_;
}

Provenance Patch::remove_dead(std::vector<size_t>& touched) {
  std::vector<std::unique_ptr<Node>> removed;
  while (!maybe_dead_.empty()) {
    const Value* value = graph_.values_[maybe_dead_.back()].get();
    maybe_dead_.pop_back();
    if (value == nullptr) continue;
    if (value->uses_.size() == 1 && value->uses_[0].node != nullptr) touched.push_back(value->uses_[0].node->id_);
    if (value->constant() != nullptr && value->uses_.empty()) {
      graph_.values_[value->id_].reset();
    } else if (Node* node = value->producer_; node != nullptr && is_dead(*node)) {
      for (size_t i = 0; i < node->inputs_.size(); ++i) {
        if (node->inputs_[i] != nullptr) unlink({node, i});
      }
      for (const Value* output : node->outputs_) {
        graph_.values_[output->id_].reset();
      }
      removed.push_back(std::move(graph_.nodes_[node->id_]));
      --graph_.node_count_;
    }
  }
  // Users know a fused layer by its convolution. Failing that, by the node that gave its result.
  std::stable_partition(removed.begin(), removed.end(), [](const std::unique_ptr<Node>& node) {
    return node->op_.traits().quant_role == QuantRole::kWeighted;
  });
  Provenance sources;
  for (const std::unique_ptr<Node>& node : removed) {
    sources.add(node->sources_);
  }
  return sources;
}

std::vector<size_t> Patch::commit() {
  const size_t first_new_node = graph_.nodes_.size();
  std::vector<size_t> touched;
  adopt_additions(touched);
  for (auto& [value, name] : names_) {
    value->name_ = std::move(name);
  }
  for (auto& [value, meaning] : meanings_) {
    value->meaning_ = std::move(meaning);
  }
  for (const auto& [use, value] : redirections_) {
    unlink(use);
    link(use, value);
    if (use.node != nullptr) touched.push_back(use.node->id_);
  }
  for (const auto& [old_value, new_value] : replacements_) {
    apply_replacement(old_value, new_value, first_new_node, touched);
  }
  for (auto& [input, fact] : input_facts_) {
    input->fact_ = std::move(fact);
  }

  Provenance sources = remove_dead(touched);
  sources.add(anchor_sources_);
  for (size_t id = first_new_node; id < graph_.nodes_.size(); ++id) {
    Node* node = graph_.find_node(id);
    if (node != nullptr && node->sources_.names().empty()) node->sources_ = sources;
  }
  if (!input_facts_.empty()) graph_.infer_all();

  nodes_.clear();
  values_.clear();
  replacements_.clear();
  redirections_.clear();
  names_.clear();
  meanings_.clear();
  outputs_.clear();
  input_facts_.clear();
  return touched;
}

}  // namespace edgewise
