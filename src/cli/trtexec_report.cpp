#include "cli/trtexec_report.hpp"

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/phrases.hpp"
#include "cli/reports.hpp"
#include "driver/files.hpp"

namespace edgewise::cli {
namespace {

std::vector<std::string> flags_without_effect(const TrtexecArguments& arguments) {
  const TrtexecOptions& options = arguments.options;
  const bool loads = options.loaded_engine.has_value();
  const bool skips = options.skips_inference;
  const std::vector<std::pair<std::string, bool>> others = {{"--int8", loads && options.is_int8},
                                                            {"--calib", loads && options.calibration},
                                                            {"--minShapes", loads && !options.shapes.min.empty()},
                                                            {"--maxShapes", loads && !options.shapes.max.empty()},
                                                            {"--loadInputs", skips && !options.input_files.empty()},
                                                            {"--dumpProfile", skips && arguments.prints_profile},
                                                            {"--dumpOutput", skips && arguments.prints_outputs},
                                                            {"--exportProfile", skips && arguments.profile_path},
                                                            {"--exportTimes", skips && arguments.times_path},
                                                            {"--exportOutput", skips && arguments.outputs_path}};
  std::vector<std::string> flags = arguments.idle_flags;
  for (const auto& [flag, is_idle] : others) {
    if (is_idle) flags.push_back(flag);
  }
  return flags;
}

void check_outputs(const TrtexecArguments& arguments) {
  const TrtexecOptions& options = arguments.options;
  std::vector<std::string> others = {options.model.value_or(""), options.loaded_engine.value_or(""),
                                     options.calibration.value_or("")};
  for (const auto& [name, path] : options.input_files) {
    others.push_back(path);
  }
  for (const auto& [flag, path] : {std::pair{"--saveEngine", options.saved_engine},
                                   {"--exportProfile", arguments.profile_path},
                                   {"--exportTimes", arguments.times_path},
                                   {"--exportOutput", arguments.outputs_path}}) {
    if (!path) continue;
    check_output(flag, *path, others);
    others.push_back(*path);
  }
}

std::string format_build(const ConversionReport& build, const std::optional<std::string>& saved) {
  std::string text = fmt::format("Engine built in {:.2f} sec, for this processor\nMACs: {}\n", build.seconds,
                                 format_macs(*build.macs));
  if (build.accuracy) text += fmt::format("Accuracy: {}\n", printable(format_accuracy(*build.accuracy)));
  if (saved) text += fmt::format("Wrote {}: {}\n", printable(*saved), format_bytes(build.after.bytes));
  return text;
}

std::string format_timing(const BenchReport& timing) {
  std::string text = "\n=== Performance summary ===\n";
  for (const Port& input : timing.inputs) {
    text += printable(fmt::format("Input: {} {}", input.name, input.type.to_string())) + "\n";
  }
  text += fmt::format("Timed: {} on {}, {}\n", count_of(timing.runs, "run"), count_of(timing.threads, "thread"),
                      timing.instruction_set);
  if (timing.is_simulated) text += "Device: simulated, so these measured times are not those of a board\n";
  const Distribution& latency = timing.latency_ms;
  return text + fmt::format(
                    "Throughput: {:.2f} qps\nLatency: min = {:g} ms, max = {:g} ms, mean = {:g} ms, median = {:g} ms, "
                    "percentile(90%) = {:g} ms, percentile(99%) = {:g} ms\n",
                    timing.runs_per_second, latency.min, std::ranges::max(timing.times_ms), latency.mean,
                    latency.median, latency.p90, latency.p99);
}

std::string format_outputs(const std::vector<NamedTensor>& outputs) {
  std::string text = "\nOutput Tensors:\n";
  for (const auto& [name, tensor] : outputs) {
    std::vector<std::string> numbers;
    for (const double value : tensor.to_doubles()) {
      numbers.push_back(is_float(tensor.dtype()) ? fmt::format("{:g}", value) : fmt::format("{:.0f}", value));
    }
    text += fmt::format("{}: ({})\n{}\n", printable(name), format_extents(tensor.extents()), join(numbers, " "));
  }
  return text;
}

Json profile_json(const BenchReport& timing) {
  Json list = Json::array({{{"count", timing.profiled_runs}}});
  for (const LayerReport& layer : timing.layers) {
    if (layer.depth > 0) continue;
    list.push_back({{"name", layer.name},
                    {"timeMs", layer.milliseconds * static_cast<double>(timing.profiled_runs)},
                    {"averageMs", layer.milliseconds},
                    {"percentage", 100 * layer.share}});
  }
  return list;
}

Json times_json(const BenchReport& timing) {
  Json list = Json::array();
  double start = 0;
  for (const double taken : timing.times_ms) {
    list.push_back(
        {{"startComputeMs", start}, {"endComputeMs", start + taken}, {"computeMs", taken}, {"latencyMs", taken}});
    start += taken;
  }
  return list;
}

Json outputs_json(const std::vector<NamedTensor>& outputs) {
  Json list = Json::array();
  for (const auto& [name, tensor] : outputs) {
    const Json values = is_float(tensor.dtype()) ? Json(tensor.to_doubles()) : Json(tensor.to_integers());
    list.push_back({{"name", name}, {"dimensions", format_extents(tensor.extents())}, {"values", values}});
  }
  return list;
}

}  // namespace

std::string report_trtexec(const TrtexecArguments& arguments, Listener& listener) {
  check_outputs(arguments);
  if (const std::vector<std::string> idle = flags_without_effect(arguments); !idle.empty()) {
    listener.notice(fmt::format("These flags have no effect here: {}.", join(idle)));
  }
  TrtexecOptions options = arguments.options;
  options.profiles = arguments.prints_profile || arguments.profile_path;
  const TrtexecReport report = run_trtexec(options, listener);

  std::string text = report.build ? format_build(*report.build, options.saved_engine) : "";
  if (options.lists_layers) text += "\n=== Layers ===\n" + format_layers(report.layers);
  if (const std::optional<BenchReport>& timing = report.timing) {
    text += format_timing(*timing);
    if (arguments.prints_outputs) text += format_outputs(report.outputs);
    if (arguments.prints_profile) {
      text += fmt::format("\n=== Profile ({}) ===\n{}", count_of(timing->profiled_runs, "iteration"),
                          format_profile(timing->layers));
    }
    if (arguments.profile_path) write_file(*arguments.profile_path, dump(profile_json(*timing)));
    if (arguments.times_path) write_file(*arguments.times_path, dump(times_json(*timing)));
    if (arguments.outputs_path) write_file(*arguments.outputs_path, dump(outputs_json(report.outputs)));
  }
  return text + "\n&&&& PASSED edgewise trtexec\n";
}

}  // namespace edgewise::cli
