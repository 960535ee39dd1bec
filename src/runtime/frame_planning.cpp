// What a frame does once for each set of input shapes.

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/large_pages.hpp"
#include "ops/inference.hpp"
#include "ops/layers/layer.hpp"
#include "ops/layers/tap.hpp"
#include "ops/work.hpp"
#include "runtime/arena.hpp"
#include "runtime/frame.hpp"
#include "runtime/memory_limit.hpp"

namespace edgewise::runtime {
namespace {

using Method = StepReport::Method;

bool are_static(std::span<const BufferId> ids, std::span<const Fact> facts) {
  return std::all_of(ids.begin(), ids.end(),
                     [&](BufferId id) { return id == kNoBuffer || facts[id].type.is_static(); });
}

bool are_constant(std::span<const BufferId> ids, std::span<const Fact> facts) {
  return std::all_of(ids.begin(), ids.end(), [&](BufferId id) { return id == kNoBuffer || facts[id].constant; });
}

bool stores_weights(const Program& program, const Step& step) {
  for (const size_t input : {ops::kWeights, ops::kWeightZeroPoints}) {
    const BufferId id = input < step.inputs.size() ? step.inputs[input] : kNoBuffer;
    if (id != kNoBuffer && !program.buffers[id].constant) return false;
  }
  return true;
}

int64_t bytes_of(const Fact& fact) {
  const int64_t count = count_elements(extents_of(*fact.type.shape));
  return checked_multiply(count, static_cast<int64_t>(size_of(fact.type.dtype)));
}

/// That happens on reference code, and in `compile` and `inspect` too. What is too dear for it goes to the kernels.
bool can_precompute(const Step& step, std::span<const Fact> facts) {
  constexpr int64_t kMostWork = int64_t{1} << 31;
  constexpr int64_t kMostGrownElements = int64_t{1} << 26;
  if (!are_constant(step.inputs, facts) || !are_static(step.outputs, facts)) return false;
  if (step.op.traits().runs_on_device) return false;
  const std::vector<const Fact*> inputs = input_facts(step, facts);
  int64_t most_elements = kMostGrownElements;
  for (const Fact* input : inputs) {
    if (input != nullptr) most_elements += 2 * input->constant->count();  // a byte may hold two weights
  }
  const auto fits = [&](BufferId id) { return product(*facts[id].type.shape).value() <= most_elements; };
  return std::ranges::all_of(step.outputs, fits) && count_work(step.op, inputs, facts[step.outputs[0]]) <= kMostWork;
}

/// Plans build tables that grow with their tensors, and do so before the arena is allocated.
void expect_room_for(std::span<const Fact* const> tensors) {
  for (const Fact* tensor : tensors) {
    if (tensor != nullptr) within_memory(bytes_of(*tensor));
  }
}

}  // namespace

void Workspace::reserve_scratch(int64_t bytes_per_thread) {
  if (bytes_per_thread <= scratch_stride_) return;
  const int64_t stride = checked_multiply(ceil_divide(bytes_per_thread, kAlignment), kAlignment);
  scratch_ = allocate_aligned(within_memory(checked_multiply(stride, pool.threads())));
  scratch_stride_ = stride;
}

Frame::Frame(const Program& program, Workspace& workspace)
    : program_(program), workspace_(workspace), states_(program.steps.size()) {
  for (size_t i = 0; i < states_.size(); ++i) {
    const Step& step = program.steps[i];
    states_[i].inputs.resize(step.inputs.size());
    states_[i].outputs.resize(step.outputs.size());
    states_[i].report.step = &step;
    for (const Program& body : step.bodies) {
      states_[i].bodies.push_back(std::make_unique<Frame>(body, workspace));
    }
  }
}

bool fits(const Datum& datum, const Fact& planned) {
  const Type& type = planned.type;
  if (datum.is_nothing()) return type.is_optional;
  if (!datum.is_tensor()) return type.is_sequence && !type.shape && type.dtype == datum.sequence().dtype;
  const Tensor& tensor = datum.tensor();
  if (planned.constant) return *planned.constant == tensor;
  const auto same = [](const Dim& dim, int64_t extent) { return dim.value() == extent; };
  return type.is_static() && type.dtype == tensor.dtype() &&
         std::equal(type.shape->begin(), type.shape->end(), tensor.extents().begin(), tensor.extents().end(), same);
}

bool Frame::is_prepared_for(std::span<const Datum> inputs) const {
  if (!is_prepared_ || inputs.size() != program_.inputs.size()) return false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!fits(inputs[i], facts_[program_.inputs[i]])) return false;
  }
  return true;
}

void Frame::prepare(std::span<const Type> inputs) {
  std::vector<Fact> given;
  for (const Type& type : inputs) {
    given.push_back({type});
  }
  prepare_for_facts(given);
}

void Frame::prepare_for_facts(std::span<const Fact> inputs) {
  is_prepared_ = false;
  facts_ = initial_facts(program_, inputs);
  slots_.assign(facts_.size(), {});
  for (size_t id = 0; id < facts_.size(); ++id) {
    if (facts_[id].constant) hold(static_cast<BufferId>(id), *facts_[id].constant);
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    const Step& step = program_.steps[i];
    infer_step(step, facts_);
    try {
      prepare_step(step, states_[i]);
    } catch (const Error& error) {
      throw error.within(step.describe());
    }
  }
  lay_out_arena();
  is_prepared_ = true;
}

// An operator's `infer` knows what its bodies will be given, so it is how they are planned ahead of the first run.
std::vector<Fact> Frame::infer(std::span<const Fact> inputs) {
  std::vector<Fact> given;
  for (const Fact& input : inputs) {
    given.push_back({input.type, input.constant});  // a run cannot check symbolic elements
  }
  std::vector<Fact> outputs(program_.outputs.size());
  try {
    prepare_for_facts(given);
  } catch (const Error& error) {
    // It may be a branch that these shapes never take.
    if (error.kind() != ErrorKind::kBadInput) throw;
    return outputs;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = facts_[program_.outputs[i].buffer];
  }
  return outputs;
}

std::vector<Body*> Frame::StepState::body_pointers() const {
  std::vector<Body*> pointers;
  for (const std::unique_ptr<Frame>& body : bodies) {
    pointers.push_back(body.get());
  }
  return pointers;
}

void Frame::prepare_step(const Step& step, StepState& state) {
  state.launch.reset();
  state.late = {};
  state.report = {.step = &step, .seconds = state.report.seconds, .least_seconds = state.report.least_seconds};
  if (!step.outputs.empty()) state.report.output = facts_[step.outputs[0]].type;

  if (step.op.is<ops::Tap>()) {
    state.action = Action::kTap;
    state.report.method = Method::kView;
  } else if (!step.bodies.empty()) {
    state.action = Action::kEvaluate;
    state.report.method = Method::kControl;
    infer_types(step.op, input_facts(step, facts_), step.outputs.size(), state.body_pointers());
    // The shapes may decide a result, which later steps then read before anything has run.
    for (const BufferId id : step.outputs) {
      if (facts_[id].constant) hold(id, *facts_[id].constant);
    }
  } else if (step.op.traits().is_unpredictable) {
    state.action = Action::kEvaluate;
    state.report.method = Method::kReference;
  } else if (are_constant(step.outputs, facts_) || can_precompute(step, facts_)) {
    state.action = Action::kSkip;
    state.report.method = Method::kOncePerShape;
    if (!are_constant(step.outputs, facts_)) evaluate_step(step, state);
    for (const BufferId id : step.outputs) {
      if (!facts_[id].constant) facts_[id] = Fact::of(slots_[id].held.tensor());
      hold(id, *facts_[id].constant);
    }
  } else if (are_static(step.inputs, facts_) && are_static(step.outputs, facts_)) {
    std::vector<const Fact*> outputs;
    for (const BufferId id : step.outputs) {
      outputs.push_back(&facts_[id]);
    }
    plan(step, state, input_facts(step, facts_), std::move(outputs));
    state.action = state.launch ? Action::kLaunch : Action::kEvaluate;
  } else {
    state.action = Action::kPlanLate;
  }
}

void Frame::plan(const Step& step, StepState& state, std::vector<const Fact*> inputs,
                 std::vector<const Fact*> outputs) {
  state.launch.reset();
  state.report.method = Method::kReference;
  state.report.output = outputs[0]->type;
  if (!std::all_of(outputs.begin(), outputs.end(), [](const Fact* output) { return output->type.is_static(); })) return;

  expect_room_for(inputs);
  expect_room_for(outputs);
  const Executable& executable = workspace_.executable;
  const LaunchRequest request{step,
                              std::move(inputs),
                              std::move(outputs),
                              executable.kernel_set(),
                              workspace_.pool.threads(),
                              stores_weights(program_, step) ? &executable.weight_cache() : nullptr,
                              executable.vta(),
                              executable.dataflow()};
  state.report.macs = count_macs(step.op, request.inputs, *request.outputs[0]).value();
  state.report.is_integer = request.has(0) && ops::is_8_bit(request.dtype(0));
  state.report.reads_floats = request.has(0) && is_float(request.dtype(0));
  state.launch = plan_launch(request);
  if (!state.launch) return;
  workspace_.reserve_scratch(state.launch->scratch_bytes);
  state.report.method = state.launch->run ? Method::kKernel : Method::kView;
  state.report.kernel = state.launch->kernel;
  state.report.products = state.launch->products;
}

void Frame::lay_out_arena() {
  // A view keeps alive the buffer that it looks at.
  const size_t never = states_.size();
  std::vector<size_t> last_use(facts_.size(), 0);
  for (const Program::Output& output : program_.outputs) {
    last_use[output.buffer] = never;
  }
  for (size_t i = states_.size(); i-- > 0;) {
    const Step& step = program_.steps[i];
    StepState& state = states_[i];
    state.expiring.clear();
    for (const std::vector<BufferId>* ids : {&step.inputs, &step.outputs}) {
      for (const BufferId id : *ids) {
        if (id != kNoBuffer) last_use[id] = std::max(last_use[id], i);
      }
    }
    if (state.action == Action::kLaunch && !state.launch->run) {
      last_use[step.inputs[0]] = std::max(last_use[step.inputs[0]], last_use[step.outputs[0]]);
    }
  }

  ArenaPlanner planner(workspace_.pool.threads() > 1);
  std::vector<int64_t> offsets(facts_.size(), -1);
  for (size_t i = 0; i < states_.size(); ++i) {
    const StepState& state = states_[i];
    for (const BufferId id : program_.steps[i].outputs) {
      if (state.action == Action::kLaunch && state.launch->run) offsets[id] = planner.allocate(bytes_of(facts_[id]));
      if (state.action != Action::kSkip && last_use[id] != never) states_[last_use[id]].expiring.push_back(id);
    }
    for (const BufferId id : state.expiring) {
      if (offsets[id] >= 0) planner.release(offsets[id], bytes_of(facts_[id]));
    }
  }

  if (planner.size() > arena_size_) {
    arena_ = allocate_on_large_pages(within_memory(planner.size()));
    arena_size_ = planner.size();
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    const std::vector<BufferId>& outputs = program_.steps[i].outputs;
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (offsets[outputs[output]] < 0) continue;
      slots_[outputs[output]].data = states_[i].outputs[output] = arena_.get() + offsets[outputs[output]];
    }
  }
}

void Frame::report(std::vector<StepReport>& reports, int depth) const {
  for (const StepState& state : states_) {
    reports.push_back(state.report);
    reports.back().depth = depth;
    for (const std::unique_ptr<Frame>& body : state.bodies) {
      body->report(reports, depth + 1);
    }
  }
}

int64_t Frame::arena_bytes() const {
  int64_t bytes = arena_size_;
  for (const StepState& state : states_) {
    for (const std::unique_ptr<Frame>& body : state.bodies) {
      bytes += body->arena_bytes();
    }
  }
  return bytes;
}

}  // namespace edgewise::runtime
