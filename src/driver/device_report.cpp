#include "driver/device_report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "devices/vta/timing.hpp"
#include "ops/layers/vta_region.hpp"
#include "runtime/vta_executor.hpp"

namespace edgewise {
namespace {

constexpr std::array<std::string_view, vta::kModuleCount> kModuleNames = {"load", "compute", "store"};

/// A layer's instructions, among those of all regions.
struct LayerSpan {
  std::string name;
  std::string op;
  int64_t macs;
  size_t begin;
  size_t end;
};

/// The regions one after another, with no time for the host between them.
struct DeviceWork {
  explicit DeviceWork(const runtime::VtaCode& code) : costs(code.images.front().config) {
    for (size_t i = 0; i < code.images.size(); ++i) {
      add_layers(*code.steps[i], code.images[i].stream.size());
      for (const std::span<const vta::Instruction> run : vta::runs_of(code.images[i].stream)) {
        add_run(run);
      }
    }
  }

  void add_layers(const Step& step, size_t instructions) {
    const ops::VtaRegion& region = *step.op.as<ops::VtaRegion>();
    const std::vector<int64_t>& ends = region.layer_ends;
    if (ends.empty() || ends.front() < 0 || !std::ranges::is_sorted(ends) ||
        std::cmp_not_equal(ends.back(), instructions)) {
      fail("{}: its layers do not fit its instructions", step.describe());
    }
    for (size_t i = 0; i < ends.size(); ++i) {
      const size_t begin = layers.empty() ? 0 : layers.back().end;
      layers.push_back(
          {region.layer_names[i], region.layer_operators[i], region.layer_macs[i], begin, stream.size() + ends[i]});
    }
  }

  void add_run(std::span<const vta::Instruction> run) {
    const vta::Timeline timeline = vta::model_run(costs, run);
    stream.insert(stream.end(), run.begin(), run.end());
    for (const vta::Timeline::Span& span : timeline.spans) {
      whole.spans.push_back({whole.end + span.start, whole.end + span.end});
    }
    for (size_t module = 0; module < vta::kModuleCount; ++module) {
      whole.busy[module] += timeline.busy[module];
    }
    whole.end += timeline.end;
    ++runs;
  }

  /// Layers overlap a little, so each is given the time from the end of the one before.
  std::vector<vta::Timeline::Span> layer_times() const {
    std::vector<vta::Timeline::Span> times;
    double end = 0;
    for (const LayerSpan& layer : layers) {
      const double start = end;
      for (size_t index = layer.begin; index < layer.end; ++index) {
        end = std::max(end, whole.spans[index].end);
      }
      times.push_back({start, end});
    }
    return times;
  }

  std::vector<double> timeline_of(size_t module) const {
    constexpr size_t kSlices = 600;
    const double slice = whole.end / kSlices;
    std::vector<double> shares(kSlices, 0);
    for (size_t index = 0; slice > 0 && index < stream.size(); ++index) {
      if (stream[index].module() != module) continue;
      const double start = whole.spans[index].start / slice;
      const double end = whole.spans[index].end / slice;
      for (auto place = static_cast<size_t>(start); place < kSlices && static_cast<double>(place) < end; ++place) {
        const auto from = static_cast<double>(place);
        shares[place] += std::min(end, from + 1) - std::max(start, from);
      }
    }
    return shares;
  }

  vta::CostModel costs;
  std::vector<vta::Instruction> stream;
  std::vector<LayerSpan> layers;
  vta::Timeline whole;
  int64_t runs = 0;
};

DeviceWork work_of(const Program& program, std::string_view flag) {
  const runtime::VtaCode code(program);
  if (code.images.empty()) {
    fail_usage("{} needs an engine with layers on VTA; compile one with --target vta-pynq", flag);
  }
  return DeviceWork(code);
}

}  // namespace

int64_t count_host_steps(const Program& program) {
  int64_t count = 0;
  for (const Step& step : program.steps) {
    if (!step.op.traits().runs_on_device && !step.op.traits().is_view) ++count;
    for (const Program& body : step.bodies) {
      count += count_host_steps(body);
    }
  }
  return count;
}

std::optional<DeviceEstimate> estimate_device(const Program& program) {
  const runtime::VtaCode code(program);
  if (code.images.empty()) return std::nullopt;
  const DeviceWork work(code);
  const vta::Config& config = work.costs.config;
  DeviceEstimate estimate{.device = "VTA on " + vta::describe(config),
                          .is_fitted = work.costs.is_fitted(),
                          .latency_ms = work.costs.milliseconds(work.whole.end),
                          .cycles = std::llround(work.whole.end),
                          .runs = work.runs,
                          .host_steps = count_host_steps(program)};
  for (size_t module = 0; module < vta::kModuleCount; ++module) {
    estimate.modules.push_back(
        {std::string(kModuleNames[module]), std::llround(work.whole.busy[module]), work.timeline_of(module)});
  }
  const double peak =
      static_cast<double>(config.batch() * config.block() * config.block()) / work.costs.gemm_step_cycles;
  const std::vector<vta::Timeline::Span> times = work.layer_times();
  for (size_t i = 0; i < times.size(); ++i) {
    const LayerSpan& layer = work.layers[i];
    const double cycles = times[i].end - times[i].start;
    estimate.layers.push_back({layer.name, layer.op, layer.macs, static_cast<int64_t>(layer.end - layer.begin),
                               work.costs.milliseconds(cycles),
                               cycles > 0 ? static_cast<double>(layer.macs) / (cycles * peak) : 0});
  }
  return estimate;
}

std::string disassemble(const Program& program) {
  const DeviceWork work = work_of(program, "--disassemble");
  std::string text =
      fmt::format("; VTA on {}. Addresses are those before relocation.\n", vta::describe(work.costs.config));
  for (const LayerSpan& layer : work.layers) {
    // As JSON, a name can neither break the line nor steer a terminal.
    const std::string title =
        nlohmann::json(layer.name + ": " + layer.op).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    text += fmt::format("\n; {}\n", title);
    for (size_t index = layer.begin; index < layer.end; ++index) {
      const vta::Instruction& instruction = work.stream[index];
      text += fmt::format("{:7}  {:7}  {}\n", index, kModuleNames[instruction.module()], vta::to_text(instruction));
    }
  }
  return text;
}

std::string trace_device(const Program& program) {
  using Json = nlohmann::json;
  const DeviceWork work = work_of(program, "--trace");
  Json events = Json::array();
  const auto name_track = [&](std::string_view kind, size_t track, std::string_view name) {
    events.push_back({{"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}});
  };
  const auto add_event = [&](size_t track, std::string_view name, const vta::Timeline::Span& span,
                             std::string_view detail) {
    // Whole nanoseconds, lest rounding make neighbours overlap.
    const auto microseconds = [&](double cycles) { return std::round(1e6 * work.costs.milliseconds(cycles)) / 1000; };
    events.push_back({{"ph", "X"},
                      {"name", name},
                      {"pid", 1},
                      {"tid", track},
                      {"ts", microseconds(span.start)},
                      {"dur", microseconds(span.end) - microseconds(span.start)},
                      {"args", {{"detail", detail}}}});
  };
  name_track("process_name", 1, fmt::format("VTA on {} (modelled, not measured)", vta::describe(work.costs.config)));
  name_track("thread_name", 1, "layers");
  for (size_t module = 0; module < vta::kModuleCount; ++module) {
    name_track("thread_name", module + 2, kModuleNames[module]);
  }
  const std::vector<vta::Timeline::Span> times = work.layer_times();
  for (size_t i = 0; i < times.size(); ++i) {
    add_event(1, work.layers[i].name, times[i], work.layers[i].op);
  }
  for (size_t index = 0; index < work.stream.size(); ++index) {
    const std::string text = vta::to_text(work.stream[index]);
    const size_t words_end = text.find(' ', work.stream[index].opcode == vta::Opcode::kGemm ? 0 : text.find(' ') + 1);
    add_event(work.stream[index].module() + 2, text.substr(0, words_end), work.whole.spans[index], text);
  }
  return Json{{"traceEvents", std::move(events)}}.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace edgewise
