// Control flow that is decided before the run, and what need not pass through a body.

#include <algorithm>
#include <unordered_map>

#include "ops/control/captures.hpp"
#include "ops/control/if.hpp"
#include "ops/movement/identity.hpp"
#include "ops/quantization/linear.hpp"
#include "rewrite/rules/control_draft.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

Outcome inline_if(const Node& node, Patch& patch) {
  const Tensor* condition = node.op().is<ops::If>() ? known_content(node.input(0)) : nullptr;
  if (condition == nullptr || condition->count() != 1) return Outcome::no_match();
  const Graph& branch = *node.bodies()[is_all(*condition, 0) ? 1 : 0];
  const std::vector<Value*> captured(node.inputs().begin() + 1, node.inputs().end());
  const std::vector<Value*> results = patch.add_copy_of(branch, captured);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (!branch.outputs()[i]->is_input()) patch.rename(results[i], node.output(i)->name());
    patch.replace(node.output(i), results[i]);
  }
  return Outcome::applied();
}

/// The node's input that a branch gives as it is, or null.
Value* passed_capture(const Node& node, const Graph& branch, const Value* result) {
  if (!result->is_input()) return nullptr;
  return node.input(1 + (std::find(branch.inputs().begin(), branch.inputs().end(), result) - branch.inputs().begin()));
}

Outcome fold_equal_branches(const Node& node, Patch& patch) {
  if (!node.op().is<ops::If>()) return Outcome::no_match();
  const Graph& first = *node.bodies()[0];
  const Graph& second = *node.bodies()[1];
  bool found = false;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i)->uses().empty()) continue;
    const Value* a = first.outputs()[i];
    const Value* b = second.outputs()[i];
    Value* capture = passed_capture(node, first, a);
    if (capture != nullptr && capture == passed_capture(node, second, b)) {
      patch.replace(node.output(i), capture);
      found = true;
    } else if (a->constant() != nullptr && b->constant() != nullptr && *a->constant() == *b->constant()) {
      patch.replace(node.output(i), patch.constant(*a->constant()));
      found = true;
    }
  }
  return found ? Outcome::applied() : Outcome::no_match();
}

size_t count_reading_bodies(const Node& node, size_t input) {
  return std::count_if(node.bodies().begin(), node.bodies().end(), [&](const std::unique_ptr<Graph>& body) {
    return !body_input(node, *body, input)->uses().empty();
  });
}

/// Weights that are stored as codes. They move only where that leaves no copy of their node behind.
bool is_private_coded_constant(const Node& node, size_t input) {
  const Node* producer = node.input(input)->producer();
  if (producer == nullptr || !producer->op().is<ops::Dequantize>()) return false;
  const auto is_stored = [](const Value* value) { return value == nullptr || value->constant() != nullptr; };
  return std::all_of(producer->inputs().begin(), producer->inputs().end(), is_stored) &&
         node.input(input)->uses().size() == 1 && count_reading_bodies(node, input) == 1;
}

/// Layers fuse, quantize and pack only weights that their own graph stores.
Outcome move_constants_into_bodies(const Node& node, Patch& patch) {
  if (!ControlDraft::can_edit(node)) return Outcome::no_match();
  ControlDraft draft(node);
  for (size_t i = ops::own_input_count(node.op()); i < node.inputs().size(); ++i) {
    if (node.input(i)->constant() != nullptr || is_private_coded_constant(node, i)) draft.move_inside(i);
  }
  return draft.replace_node(patch);
}

Outcome drop_unused_captures(const Node& node, Patch& patch) {
  if (!ControlDraft::can_edit(node)) return Outcome::no_match();
  ControlDraft draft(node);
  std::unordered_map<const Value*, size_t> first_capture;
  for (size_t i = ops::own_input_count(node.op()); i < node.inputs().size(); ++i) {
    if (count_reading_bodies(node, i) == 0) {
      draft.drop_capture(i);
    } else if (const auto [first, is_new] = first_capture.emplace(node.input(i), i); !is_new) {
      draft.merge_capture(i, first->second);
    }
  }
  return draft.replace_node(patch);
}

const Value* before_identities(const Value* value) {
  while (value != nullptr && value->producer() != nullptr && value->producer()->op().is<ops::Identity>()) {
    value = value->producer()->input(0);
  }
  return value;
}

/// Exporters from TensorFlow carry all that a loop reads, its weights included.
Outcome capture_loop_invariants(const Node& node, Patch& patch) {
  if (!ControlDraft::can_edit(node)) return Outcome::no_match();
  const Carried carried = carried_by(node.op());
  const Graph& body = *node.bodies().front();
  ControlDraft draft(node);
  for (size_t i = 0; i < carried.count; ++i) {
    const Value* held = body.inputs()[carried.first_in_body + i];
    if (held == before_identities(body.outputs()[carried.first_in_body + i]) && held->type().is_tensor()) {
      draft.stop_carrying(i);
    }
  }
  return draft.replace_node(patch);
}

/// Which of a loop's outputs must stay: those that are read, and the carried ones that any of the rest depend on.
std::vector<bool> needed_outputs(const Node& node) {
  std::vector<bool> needed;
  for (const Value* output : node.outputs()) {
    needed.push_back(!output->uses().empty());
  }
  const Carried carried = carried_by(node.op());
  if (carried.count == 0 || std::find(needed.begin(), needed.end(), false) == needed.end()) return needed;

  const Graph& body = *node.bodies().front();
  std::vector<const Value*> pending;
  std::unordered_map<const Value*, size_t> carried_index;
  for (size_t i = 0; i < carried.count; ++i) {
    carried_index.emplace(body.inputs()[carried.first_in_body + i], i);
  }
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    if (i < carried.first_in_body || needed[i - carried.first_in_body]) pending.push_back(body.outputs()[i]);
  }
  for (const Node* inner : body.sorted_nodes()) {
    if (inner->op().traits().has_effect) pending.insert(pending.end(), inner->inputs().begin(), inner->inputs().end());
  }
  std::vector<bool> seen(body.value_id_limit(), false);
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || seen[value->id()]) continue;
    seen[value->id()] = true;
    if (const Node* producer = value->producer()) {
      pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
    } else if (const auto found = carried_index.find(value); found != carried_index.end()) {
      needed[found->second] = true;
      pending.push_back(body.outputs()[carried.first_in_body + found->second]);
    }
  }
  return needed;
}

Outcome drop_unused_outputs(const Node& node, Patch& patch) {
  if (!ControlDraft::can_edit(node)) return Outcome::no_match();
  ControlDraft draft(node);
  const std::vector<bool> needed = needed_outputs(node);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) draft.drop_output(i);
  }
  return draft.replace_node(patch);
}

}  // namespace

Rules control_rules() {
  return {
      {"inline-if", Exactness::kBitExact, inline_if},
      {"fold-equal-branches", Exactness::kBitExact, fold_equal_branches},
      {"drop-unused-outputs", Exactness::kBitExact, drop_unused_outputs},
      {"capture-loop-invariants", Exactness::kBitExact, capture_loop_invariants},
      {"drop-unused-captures", Exactness::kBitExact, drop_unused_captures},
      {"move-constants-into-bodies", Exactness::kBitExact, move_constants_into_bodies},
  };
}

}  // namespace edgewise::rules
