// Steps whose shapes depend on data. They are planned as they run, and again only when what the plan assumed changes.

#include <algorithm>

#include "ops/inference.hpp"
#include "runtime/frame.hpp"

namespace edgewise::runtime {

bool Frame::holds_tensor(BufferId id) const {
  const Slot& slot = slots_[id];
  return facts_[id].type.is_static() || (slot.input != nullptr ? *slot.input : slot.held).is_tensor();
}

bool Frame::has_planned_types(const Step& step, const LatePlan& late) const {
  if (late.outputs.empty()) return false;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const BufferId id = step.inputs[i];
    if (id != kNoBuffer && !facts_[id].type.is_static() && borrowed(id).type() != late.inputs[i].type) return false;
  }
  return true;
}

bool Frame::has_planned_contents(const Step& step, const LatePlan& late) const {
  if (late.knowledge == Knowledge::kEverything) return false;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const std::optional<Tensor>& assumed = late.inputs[i].constant;
    if (assumed && *assumed != borrowed(step.inputs[i])) return false;
  }
  return true;
}

Fact Frame::late_fact(const Step& step, size_t index, Knowledge knowledge) const {
  const BufferId id = step.inputs[index];
  if (id == kNoBuffer) return {};
  if (facts_[id].constant) return facts_[id];
  const Tensor tensor = borrowed(id);
  if (knowledge == Knowledge::kEverything) return Fact::of(tensor);
  const bool may_steer = knowledge == Knowledge::kSteering && index > 0 && tensor.count() <= kSmallTensor;
  return may_steer ? Fact::of(Tensor::copy_of(tensor.dtype(), tensor.extents(), tensor.bytes())) : Fact{tensor.type()};
}

void Frame::plan_late(const Step& step, StepState& state, Knowledge knowledge) {
  // Until it is whole, so that an error leaves no plan that would seem to fit.
  state.late = {};
  LatePlan late{knowledge, std::vector<Fact>(step.inputs.size())};
  std::vector<const Fact*> inputs;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    late.inputs[i] = late_fact(step, i, knowledge);
    inputs.push_back(step.inputs[i] != kNoBuffer ? &late.inputs[i] : nullptr);
  }
  late.outputs = infer_types(step.op, inputs, step.outputs.size());
  std::vector<const Fact*> outputs;
  for (const Fact& output : late.outputs) {
    outputs.push_back(&output);
  }
  plan(step, state, std::move(inputs), std::move(outputs));
  state.late = std::move(late);
}

void Frame::update_late_plan(const Step& step, StepState& state) {
  const bool has_same_types = has_planned_types(step, state.late);
  if (has_same_types && has_planned_contents(step, state.late)) return;
  const Knowledge least = has_same_types ? state.late.knowledge : Knowledge::kTypes;
  for (const Knowledge knowledge : {Knowledge::kTypes, Knowledge::kSteering, Knowledge::kEverything}) {
    if (knowledge < least) continue;
    plan_late(step, state, knowledge);
    if (state.launch) return;
  }
}

void Frame::run_late(const Step& step, StepState& state) {
  const auto is_tensor = [&](BufferId id) { return id == kNoBuffer || holds_tensor(id); };
  if (!std::all_of(step.inputs.begin(), step.inputs.end(), is_tensor)) {
    state.report.method = StepReport::Method::kReference;
    return evaluate_step(step, state);
  }
  update_late_plan(step, state);
  if (!state.launch) return evaluate_step(step, state);

  const std::vector<Fact>& outputs = state.late.outputs;
  if (!state.launch->run) {
    return hold(step.outputs[0], detached(step.inputs[0]).tensor().reshaped(extents_of(*outputs[0].type.shape)));
  }
  std::vector<TensorDraft> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    state.outputs[i] = results.emplace_back(outputs[i].type.dtype, extents_of(*outputs[i].type.shape)).bytes().data();
  }
  launch(step, state);
  for (size_t i = 0; i < results.size(); ++i) {
    hold(step.outputs[i], results[i].finish());
  }
}

}  // namespace edgewise::runtime
