#include "rewrite/rules/control_draft.hpp"

#include <algorithm>

#include "ir/well_formed.hpp"
#include "ops/control/loop.hpp"
#include "ops/control/scan.hpp"

namespace edgewise::rules {
namespace {

/// A copy of a constant, or of the node that makes it from constants.
Value* rebuilt(const Value& value, Patch& patch) {
  if (value.constant() != nullptr) return patch.constant(*value.constant(), value.name());
  std::vector<Value*> inputs;
  for (const Value* input : value.producer()->inputs()) {
    inputs.push_back(input != nullptr ? patch.constant(*input->constant(), input->name()) : nullptr);
  }
  Value* copy = patch.add_copy_of(*value.producer(), inputs)->output();
  patch.rename(copy, value.name());
  return copy;
}

Graph with_results(const Graph& body, const std::vector<bool>& keeps_result) {
  Graph copy(Graph::Role::kBody);
  Patch patch(copy);
  std::vector<Value*> inputs;
  for (const Value* input : body.inputs()) {
    inputs.push_back(patch.add_input(input->name(), input->fact()));
  }
  const std::vector<Value*> results = patch.add_copy_of(body, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (keeps_result[i]) patch.add_output(body.output_name(i), results[i]);
  }
  patch.commit();
  return copy;
}

}  // namespace

Carried carried_by(const Op& op) {
  const auto [in_node, in_body] = body_alignment(op);
  if (const auto* loop = op.as<ops::Loop>()) return {static_cast<size_t>(loop->carried), in_node, in_body};
  if (const auto* scan = op.as<ops::Scan>()) return {static_cast<size_t>(scan->carried), in_node, in_body};
  return {};
}

Value* body_input(const Node& node, const Graph& body, size_t input) {
  const BodyAlignment alignment = body_alignment(node.op());
  return body.inputs()[input - alignment.in_node + alignment.in_body];
}

bool ControlDraft::can_edit(const Node& node) {
  return !node.bodies().empty() && !std::ranges::all_of(node.outputs(), lacks_dtype);
}

ControlDraft::ControlDraft(const Node& node)
    : node_(node),
      carried_(carried_by(node.op())),
      fates_(node.inputs().size(), Fate::kKept),
      merged_with_(node.inputs().size()),
      keeps_output_(node.outputs().size(), true) {}

void ControlDraft::change(size_t input, Fate fate) {
  fates_[input] = fate;
  is_changed_ = true;
}

void ControlDraft::merge_capture(size_t input, size_t earlier_input) {
  change(input, Fate::kMerged);
  merged_with_[input] = earlier_input;
}

void ControlDraft::drop_output(size_t output) {
  keeps_output_[output] = false;
  is_changed_ = true;
  if (output < carried_.count) change(carried_.first_input + output, Fate::kDropped);
}

void ControlDraft::stop_carrying(size_t output) {
  keeps_output_[output] = false;
  change(carried_.first_input + output, Fate::kCaptured);
}

std::vector<size_t> ControlDraft::remaining_inputs() const {
  std::vector<size_t> remaining;
  for (const Fate fate : {Fate::kKept, Fate::kCaptured}) {
    for (size_t i = 0; i < fates_.size(); ++i) {
      if (fates_[i] == fate) remaining.push_back(i);
    }
  }
  return remaining;
}

Op ControlDraft::edited_op() const {
  const int64_t carried =
      std::count(keeps_output_.begin(), keeps_output_.begin() + static_cast<ptrdiff_t>(carried_.count), true);
  if (node_.op().is<ops::Loop>()) return ops::Loop{carried};
  if (!node_.op().is<ops::Scan>()) return node_.op();
  ops::Scan scan = *node_.as<ops::Scan>();
  scan.carried = carried;
  for (std::vector<int64_t>* list : {&scan.scan_output_axes, &scan.scan_output_directions}) {
    std::vector<int64_t> kept;
    for (size_t i = 0; i < list->size(); ++i) {
      if (keeps_output_[carried_.count + i]) kept.push_back((*list)[i]);
    }
    *list = std::move(kept);
  }
  return scan;
}

std::unique_ptr<Graph> ControlDraft::edited_body(const Graph& body, const std::vector<size_t>& remaining) const {
  // Results go first, so that the inputs which only they needed have no reader left.
  std::vector<bool> keeps_result(carried_.first_in_body, true);
  keeps_result.insert(keeps_result.end(), keeps_output_.begin(), keeps_output_.end());
  const Graph pruned = with_results(body, keeps_result);

  auto edited = std::make_unique<Graph>(Graph::Role::kBody);
  Patch patch(*edited);
  const BodyAlignment alignment = body_alignment(node_.op());
  const auto position = [&](size_t input) { return input - alignment.in_node + alignment.in_body; };
  std::vector<Value*> inputs(pruned.inputs().size(), nullptr);
  const auto keep = [&](size_t index) {
    inputs[index] = patch.add_input(pruned.inputs()[index]->name(), pruned.inputs()[index]->fact());
  };
  for (size_t index = 0; index < alignment.in_body; ++index) {
    keep(index);
  }
  for (const size_t input : remaining) {
    if (input >= alignment.in_node) keep(position(input));
  }
  for (size_t input = 0; input < fates_.size(); ++input) {
    if (fates_[input] == Fate::kMerged) inputs[position(input)] = inputs[position(merged_with_[input])];
    if (fates_[input] == Fate::kInside) inputs[position(input)] = rebuilt(*node_.input(input), patch);
  }
  const std::vector<Value*> results = patch.add_copy_of(pruned, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    patch.add_output(pruned.output_name(i), results[i]);
  }
  patch.commit();
  return edited;
}

Outcome ControlDraft::replace_node(Patch& patch) const {
  if (!is_changed_) return Outcome::no_match();
  const size_t output_count = std::count(keeps_output_.begin(), keeps_output_.end(), true);
  const Node* edited = nullptr;
  if (output_count > 0) {
    const std::vector<size_t> remaining = remaining_inputs();
    NodeSpec spec{edited_op(), {}, output_count, {}, node_.sources()};
    for (const size_t input : remaining) {
      spec.inputs.push_back(node_.input(input));
    }
    for (const std::unique_ptr<Graph>& body : node_.bodies()) {
      spec.bodies.push_back(edited_body(*body, remaining));
    }
    edited = patch.add_node(std::move(spec));
  }
  size_t next = 0;
  for (size_t i = 0; i < keeps_output_.size(); ++i) {
    if (keeps_output_[i]) {
      patch.replace(node_.output(i), edited->output(next++));
    } else if (i < carried_.count && fates_[carried_.first_input + i] == Fate::kCaptured) {
      patch.replace(node_.output(i), node_.input(carried_.first_input + i));
    }
  }
  return Outcome::applied();
}

}  // namespace edgewise::rules
