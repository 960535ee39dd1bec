#include "runtime/context.hpp"

#include <map>

#include "base/error.hpp"
#include "runtime/frame.hpp"

namespace edgewise {
namespace {

void check_range(const Port& port, const ShapeRange& range, const Extents& given) {
  for (size_t axis = 0; axis < given.size() && given.size() == range.min.size(); ++axis) {
    if (given[axis] >= range.min[axis] && given[axis] <= range.max[axis]) continue;
    const bool is_small = given[axis] < range.min[axis];
    fail("the input '{}' has the shape {}, but the engine takes at {} {} on axis {}; compile it with another {}",
         port.name, format_extents(given), is_small ? "least" : "most", is_small ? range.min[axis] : range.max[axis],
         axis, is_small ? "--min-shape" : "--max-shape");
  }
}

/// Rewrites rely on sizes with one name being equal, so that is checked too.
void check_inputs(const Engine& engine, std::span<const Type> inputs) {
  const std::vector<Port> ports = engine.program.input_ports();
  if (inputs.size() != ports.size()) fail("the engine takes {} inputs, but is given {}", ports.size(), inputs.size());
  std::map<std::string, int64_t> symbols;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    Type expected = port.type;
    expected.is_optional = expected.is_optional && inputs[i].is_optional;
    if (!expected.is_compatible_with(inputs[i]) || inputs[i].is_optional != expected.is_optional) {
      fail("the input '{}' must be {}, but is {}", port.name, port.type.to_string(), inputs[i].to_string());
    }
    if (!inputs[i].is_static()) continue;
    const Extents given = extents_of(*inputs[i].shape);
    if (const auto range = engine.shape_ranges.find(port.name); range != engine.shape_ranges.end()) {
      check_range(port, range->second, given);
    }
    for (size_t axis = 0; port.type.shape && axis < given.size(); ++axis) {
      const std::optional<std::string> symbol = (*port.type.shape)[axis].symbol_name();
      if (!symbol || symbols.try_emplace(*symbol, given[axis]).first->second == given[axis]) continue;
      fail("the size '{}' is {} on axis {} of the input '{}', but {} before that; they must be equal", *symbol,
           given[axis], axis, port.name, symbols[*symbol]);
    }
  }
}

std::vector<Type> types_of(std::span<const Datum> data) {
  std::vector<Type> types;
  for (const Datum& datum : data) {
    types.push_back(datum.type());
  }
  return types;
}

}  // namespace

struct Context::State {
  State(std::shared_ptr<const Executable> shared, int threads)
      : executable(std::move(shared)),
        workspace(*executable, threads),
        frame(executable->engine().program, workspace) {}

  std::shared_ptr<const Executable> executable;
  runtime::Workspace workspace;
  runtime::Frame frame;
  bool has_outputs = false;
};

Context::Context(std::shared_ptr<const Executable> executable, int threads)
    : state_(std::make_unique<State>(std::move(executable), threads > 0 ? threads : available_processors())) {}

Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::prepare(std::span<const Type> inputs) {
  state_->has_outputs = false;
  check_inputs(state_->executable->engine(), inputs);
  // An empty optional does not tell what it would hold.
  std::vector<Type> types(inputs.begin(), inputs.end());
  const std::vector<Port> ports = state_->executable->engine().program.input_ports();
  for (size_t i = 0; i < types.size(); ++i) {
    if (!types[i].is_optional || types[i].dtype != DType::kUnknown) continue;
    types[i].dtype = ports[i].type.dtype;
    types[i].is_sequence = ports[i].type.is_sequence;
  }
  state_->frame.prepare(types);
}

void Context::execute(std::span<const Datum> inputs) {
  state_->has_outputs = false;
  if (!state_->frame.is_prepared_for(inputs)) prepare(types_of(inputs));
  state_->frame.execute(inputs);
  state_->has_outputs = true;
}

void Context::expect_output(size_t index) const {
  if (!state_->has_outputs) fail_usage("there are no outputs until a run has succeeded");
  if (index >= state_->executable->engine().program.outputs.size()) fail_usage("the engine has no output {}", index);
}

Datum Context::output(size_t index) const {
  expect_output(index);
  return state_->frame.output(index);
}

Datum Context::output_view(size_t index) const {
  expect_output(index);
  return state_->frame.output_view(index);
}

std::vector<Tensor> Context::run(const std::vector<Tensor>& inputs) {
  const std::vector<Datum> data(inputs.begin(), inputs.end());
  execute(data);
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < state_->executable->engine().program.outputs.size(); ++i) {
    outputs.push_back(output(i).tensor());
  }
  state_->has_outputs = false;  // they may lie in `data`
  return outputs;
}

void Context::watch_taps(TapObserver observer) { state_->workspace.observer = std::move(observer); }

void Context::set_profiling(bool on) { state_->workspace.profiling = on; }

std::vector<StepReport> Context::steps() const {
  std::vector<StepReport> reports;
  state_->frame.report(reports, 0);
  return reports;
}

MemoryUse Context::memory() const {
  return {state_->executable->weight_cache().total_bytes(), state_->frame.arena_bytes(),
          state_->workspace.scratch_bytes()};
}

int Context::threads() const { return state_->workspace.pool.threads(); }

}  // namespace edgewise
