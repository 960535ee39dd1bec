// What a frame does in every run.

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "ops/evaluation.hpp"
#include "ops/layers/tap.hpp"
#include "runtime/frame.hpp"

namespace edgewise::runtime {

void Frame::execute(std::span<const Datum> inputs) {
  using Clock = std::chrono::steady_clock;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Slot& slot = slots_[program_.inputs[i]];
    slot.input = &inputs[i];
    slot.data = inputs[i].is_tensor() ? inputs[i].tensor().bytes().data() : nullptr;
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    allow_interrupt();
    StepState& state = states_[i];
    const Clock::time_point start = workspace_.profiling ? Clock::now() : Clock::time_point();
    try {
      run_step(program_.steps[i], state);
    } catch (const Error& error) {
      throw error.within(program_.steps[i].describe());
    }
    for (const BufferId id : state.expiring) {
      slots_[id].held = {};
    }
    if (!workspace_.profiling) continue;
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    state.report.least_seconds = state.report.seconds == 0 ? seconds : std::min(state.report.least_seconds, seconds);
    state.report.seconds += seconds;
  }
}

void Frame::run_step(const Step& step, StepState& state) {
  switch (state.action) {
    case Action::kSkip:
      return;
    case Action::kLaunch:
      return launch(step, state);
    case Action::kEvaluate:
      return evaluate_step(step, state);
    case Action::kPlanLate:
      return run_late(step, state);
    case Action::kTap:
      if (workspace_.observer) workspace_.observer(step.op.as<ops::Tap>()->label, borrowed(step.inputs[0]));
      return;
  }
}

void Frame::launch(const Step& step, StepState& state) {
  if (!state.launch->run) {
    slots_[step.outputs[0]].data = slots_[step.inputs[0]].data;
    return;
  }
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    state.inputs[i] = step.inputs[i] != kNoBuffer ? slots_[step.inputs[i]].data : nullptr;
  }
  state.launch->run(workspace_.step_data(state.inputs, state.outputs));
}

void Frame::evaluate_step(const Step& step, StepState& state) {
  // A result may share its input's storage, so inputs cannot stay in the arena, which is about to be used again.
  std::vector<Datum> inputs;
  for (const BufferId id : step.inputs) {
    inputs.push_back(id != kNoBuffer ? detached(id) : Datum());
  }
  std::vector<Datum> results = evaluate(step.op, inputs, step.outputs.size(), state.body_pointers());
  for (size_t i = 0; i < results.size(); ++i) {
    hold(step.outputs[i], std::move(results[i]));
  }
}

void Frame::hold(BufferId id, Datum datum) {
  // Kernels further on were planned for the inferred shape, and would run off the end of a smaller tensor.
  const Type& planned = facts_[id].type;
  if (planned.is_static() && datum.type() != planned) {
    fail("its result is {}, where {} was expected", datum.type().to_string(), planned.to_string());
  }
  slots_[id].data = datum.is_tensor() ? datum.tensor().bytes().data() : nullptr;
  slots_[id].held = std::move(datum);
}

Tensor Frame::borrowed(BufferId id) const {
  const Type& type = facts_[id].type;
  if (!type.is_static()) return detached(id).tensor();
  const Extents extents = extents_of(*type.shape);
  return {type.dtype, extents, {{slots_[id].data, count_bytes(type.dtype, extents)}, nullptr}};
}

Datum Frame::detached(BufferId id) const {
  const Slot& slot = slots_[id];
  if (slot.input != nullptr) return *slot.input;
  if (!slot.held.is_nothing() || !facts_[id].type.is_static()) return slot.held;
  const Tensor view = borrowed(id);
  return Tensor::copy_of(view.dtype(), view.extents(), view.bytes());
}

Datum Frame::output_view(size_t index) const {
  const BufferId id = program_.outputs[index].buffer;
  return facts_[id].type.is_static() ? Datum(borrowed(id)) : detached(id);
}

std::vector<Datum> Frame::run(std::span<const Datum> inputs) {
  if (!is_prepared_for(inputs)) {
    // What the body captures stays the same from trip to trip, even while the shapes that it carries change.
    std::vector<Fact> given;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Fact* before = is_prepared_ && i < program_.inputs.size() ? &facts_[program_.inputs[i]] : nullptr;
      given.push_back(before != nullptr && fits(inputs[i], *before) ? *before : Fact{inputs[i].type()});
    }
    prepare_for_facts(given);
  }
  execute(inputs);
  std::vector<Datum> outputs;
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    outputs.push_back(output(i));
  }
  return outputs;
}

}  // namespace edgewise::runtime
