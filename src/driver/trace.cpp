#include "driver/trace.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "driver/layer_report.hpp"
#include "ops/layers/layer.hpp"
#include "ops/layers/tap.hpp"

namespace edgewise {
namespace {

/// Indices and shapes are no signals.
bool is_traceable(const Buffer& buffer) {
  const DType dtype = buffer.type.dtype;
  return buffer.meaning != nullptr && buffer.type.is_tensor() && (is_float(dtype) || ops::is_8_bit(dtype));
}

/// A loaded body knows only the types of its inputs. One that cannot run keeps none, and so is not traced.
void infer_types(Program& body) {
  try {
    validate(body);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
  }
}

void add_taps(Program& program, int depth, std::set<std::string>& names, std::vector<TracePoint>& points) {
  std::vector<Step> steps;
  for (Step& step : program.steps) {
    if (step.op.is<ops::Tap>()) continue;
    for (Program& body : step.bodies) {
      infer_types(body);
      add_taps(body, depth + 1, names, points);
    }
    std::vector<Step> taps;
    for (const BufferId id : step.outputs) {
      const Buffer& buffer = program.buffers[id];
      if (!is_traceable(buffer) || !names.insert(buffer.meaning->value).second) continue;
      const bool is_integer = step.op.traits().quant_role == QuantRole::kWeighted &&
                              ops::is_8_bit(program.buffers[step.inputs[0]].type.dtype);
      points.push_back({buffer.meaning, std::string(step.sources.name_or(buffer.meaning->value)),
                        describe_operator(step), buffer.type.dtype, is_integer, depth});
      taps.push_back({ops::Tap{buffer.meaning->value}, {id}, {}, {}});
    }
    steps.push_back(std::move(step));
    std::move(taps.begin(), taps.end(), std::back_inserter(steps));
  }
  program.steps = std::move(steps);
}

/// The buffers whose shapes follow from those of the inputs.
std::vector<bool> find_predictable(const Program& program) {
  std::vector<bool> is_predictable(program.buffers.size(), true);
  for (const Step& step : program.steps) {
    const auto is_settled = [&](BufferId id) { return id == kNoBuffer || is_predictable[id]; };
    const std::string_view op = step.op.name();
    const bool selects =
        op == "NonZero" || op == "NonMaxSuppression" || op == "Compress" || op == "Unique" || !step.bodies.empty();
    for (const BufferId id : step.outputs) {
      is_predictable[id] =
          program.buffers[id].type.is_static() || (!selects && std::ranges::all_of(step.inputs, is_settled));
    }
  }
  return is_predictable;
}

}  // namespace

std::vector<TracePoint> add_trace_taps(Program& program) {
  std::set<std::string> names;
  std::vector<TracePoint> points;
  add_taps(program, 0, names, points);
  return points;
}

std::vector<Feed> cut_at_values(Program& program, FunctionRef<bool(const std::string&)> values) {
  const std::vector<bool> is_predictable = find_predictable(program);
  std::vector<BufferId> read_instead(program.buffers.size());
  std::iota(read_instead.begin(), read_instead.end(), 0);
  std::vector<Feed> feeds;
  for (Step& step : program.steps) {
    for (BufferId& id : step.inputs) {
      if (id != kNoBuffer && !step.op.is<ops::Tap>()) id = read_instead[id];
    }
    for (const BufferId id : step.outputs) {
      const Buffer buffer = program.buffers[id];
      if (!is_traceable(buffer) || !is_predictable[id] || !values(buffer.meaning->value)) continue;
      read_instead[id] = static_cast<BufferId>(program.buffers.size());
      program.inputs.push_back(read_instead[id]);
      program.buffers.push_back({fmt::format("{} (fed)", buffer.meaning->value), {buffer.type.dtype}});
      feeds.push_back({buffer.meaning, buffer.type.dtype});
    }
  }
  return feeds;
}

}  // namespace edgewise
