#include "driver/inspect.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "driver/engine_inputs.hpp"
#include "driver/files.hpp"
#include "engine/file.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

void add_weights(const Tensor& constant, InspectReport& report) {
  report.parameters = checked_add(report.parameters, constant.count());
  report.weight_bytes = checked_add(report.weight_bytes, std::ssize(constant.bytes()));
}

void add_weights(const Graph& graph, InspectReport& report) {
  std::unordered_set<const Value*> seen;
  const auto add_constants = [&](const std::vector<Value*>& values) {
    for (const Value* value : values) {
      if (value == nullptr || value->constant() == nullptr) continue;
      if (seen.insert(value).second) add_weights(*value->constant(), report);
    }
  };
  for_each_node(graph, [&](const Node& node) { add_constants(node.inputs()); });
  add_constants(graph.outputs());
}

void add_weights(const Program& program, InspectReport& report) {
  for (const Buffer& buffer : program.buffers) {
    if (buffer.constant) add_weights(*buffer.constant, report);
  }
  for (const Step& step : program.steps) {
    for (const Program& body : step.bodies) {
      add_weights(body, report);
    }
  }
}

/// Every step, followed by those of its bodies, with what is known before any shape is.
void list_steps(const Program& program, int depth, std::vector<StepReport>& steps) {
  for (const Step& step : program.steps) {
    StepReport& report = steps.emplace_back();
    report.step = &step;
    report.depth = depth;
    if (!step.outputs.empty()) report.output = program.buffers[step.outputs.front()].type;
    for (const Program& body : step.bodies) {
      list_steps(body, depth + 1, steps);
    }
  }
}

MacCounts sum_macs(std::span<const StepReport> steps) {
  MacCounts macs;
  for (const StepReport& step : steps) {
    macs.total = checked_add(macs.total, step.macs);
    if (step.is_integer) macs.int8 = checked_add(macs.int8, step.macs);
  }
  return macs;
}

/// Returns whether the context now has a plan.
bool try_to_prepare(Context& context, const std::vector<Type>& types, Listener& listener) {
  if (!std::all_of(types.begin(), types.end(), [](const Type& type) { return type.is_static(); })) {
    listener.notice("The kernels are not listed, as an input's shape is unknown. Give one with --shape.");
    return false;
  }
  try {
    context.prepare(types);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    listener.notice(fmt::format("The kernels are not listed; try another --shape. At this one, {}.", error.what()));
    return false;
  }
}

void inspect_model(Model model, const ShapeOptions& shapes, InspectReport& report) {
  report.shape_ranges = apply_shapes(model.graph, shapes);
  report.inputs = model.graph.input_ports();
  report.outputs = model.graph.output_ports();
  report.operators = model.info.operator_counts;
  report.macs.total = count_graph_macs(model.graph, types_at_opt(report.inputs, report.shape_ranges));
  add_weights(model.graph, report);

  const ModelInfo& info = model.info;
  const bool has_version = !info.producer.empty() && !info.producer_version.empty();
  report.model = {info.opset, info.ir_version, info.producer + (has_version ? " " + info.producer_version : "")};
}

void inspect_engine(Engine loaded, const ShapeOptions& shapes, Listener& listener, InspectReport& report) {
  const auto executable = std::make_shared<const Executable>(std::move(loaded));
  const Engine& engine = executable->engine();
  const InputShapes chosen = choose_engine_inputs(engine, shapes);
  report.inputs = engine.program.input_ports();
  report.outputs = engine.program.output_ports();
  report.shape_ranges = chosen.ranges;
  report.operators = count_operators(engine.program);
  report.macs = engine.macs;
  add_weights(engine.program, report);

  const std::vector<Type> types = types_at_opt(chosen.ports, chosen.ranges);
  report.engine = describe_engine(executable, types, listener);
  if (report.engine->memory && types != types_at_opt(report.inputs, engine.shape_ranges)) {
    report.macs = report.engine->planned_macs;
  }
}

}  // namespace

EngineDetails describe_engine(const std::shared_ptr<const Executable>& executable, const std::vector<Type>& inputs,
                              Listener& listener) {
  const Engine& engine = executable->engine();
  EngineDetails details;
  details.target = engine.target;
  details.format_version = kEngineFormatVersion;
  details.preprocessing = engine.preprocessing;
  details.instruction_set = executable->instruction_set();
  details.estimate = estimate_device(engine.program);
  details.fabric = estimate_fabric(engine.program);

  Context context(executable, 1);
  std::vector<StepReport> steps;
  if (try_to_prepare(context, inputs, listener)) {
    steps = context.steps();
    details.memory = context.memory();
    details.planned_macs = sum_macs(steps);
  } else {
    list_steps(engine.program, 0, steps);
  }
  details.layers = describe_layers(steps);
  return details;
}

InspectReport inspect(const std::string& path, const ShapeOptions& shapes, Listener& listener) {
  ModelOrEngine file = load_model_or_engine(path, UnknownOperators::kKeep);
  InspectReport report;
  report.path = path;
  report.file_bytes = file.file_bytes;
  if (Model* model = std::get_if<Model>(&file.content)) {
    inspect_model(std::move(*model), shapes, report);
  } else {
    inspect_engine(std::get<Engine>(std::move(file.content)), shapes, listener, report);
  }
  report.nodes = count_nodes(report.operators);
  return report;
}

std::string disassemble_file(const std::string& path) {
  const ModelOrEngine file = load_model_or_engine(path, UnknownOperators::kKeep);
  const Engine* engine = std::get_if<Engine>(&file.content);
  if (engine == nullptr) fail_usage("'{}' is a model; compile it for VTA to see its instructions", path);
  return disassemble(engine->program);
}

std::map<std::string, int64_t> count_operators(const Program& program) {
  std::vector<StepReport> steps;
  list_steps(program, 0, steps);
  std::map<std::string, int64_t> counts;
  for (const StepReport& step : steps) {
    ++counts[describe_operator(*step.step)];
  }
  return counts;
}

int64_t count_nodes(const std::map<std::string, int64_t>& operators) {
  int64_t nodes = 0;
  for (const auto& [name, count] : operators) {
    nodes += count;
  }
  return nodes;
}

}  // namespace edgewise
