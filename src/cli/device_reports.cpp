#include "cli/device_reports.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/table.hpp"

namespace edgewise::cli {

std::string summary_of(const DeviceEstimate& estimate) {
  return fmt::format("{:.2f} ms on the device in {}, modelled and not measured; {} on the processor come on top",
                     estimate.latency_ms, count_of(estimate.runs, "run"), count_of(estimate.host_steps, "step"));
}

std::string as_text(const DeviceEstimate& estimate) {
  Table layers("llrrrr");
  layers.add({"Layer", "Operator", "MACs", "Instructions", "Modelled ms", "Of peak"});
  for (const DeviceLayerEstimate& layer : estimate.layers) {
    layers.add({shorten(layer.name), layer.op, layer.macs > 0 ? format_magnitude(layer.macs) : "",
                with_commas(layer.instructions), fmt::format("{:.3f}", layer.milliseconds),
                layer.macs > 0 ? fmt::format("{:.0f}%", 100 * layer.share_of_peak) : ""});
  }
  std::vector<std::string> modules;
  for (const ModuleEstimate& module : estimate.modules) {
    modules.push_back(fmt::format("{} {}", module.name, with_commas(module.busy_cycles)));
  }
  Table facts("ll");
  facts.add({"Time", summary_of(estimate)});
  facts.add({"Cycles", fmt::format("{}; busy: {}", with_commas(estimate.cycles), join(modules))});
  facts.add({"Model", estimate.is_fitted ? "fitted to published times of this board"
                                         : "scaled from PYNQ's, and never checked against this board"});
  return fmt::format("\nModelled for {}\n{}\n{}", estimate.device, layers.to_string(), facts.to_string());
}

Json estimate_json(const DeviceEstimate& estimate) {
  Json json;
  json["basis"] = "modelled";
  json["device"] = estimate.device;
  json["fitted_to_board"] = estimate.is_fitted;
  json["latency_ms"] = estimate.latency_ms;
  json["fps"] = estimate.runs_per_second();
  json["device_runs"] = estimate.runs;
  json["host_steps_not_counted"] = estimate.host_steps;
  json["cycles"]["total"] = estimate.cycles;
  for (const ModuleEstimate& module : estimate.modules) {
    json["cycles"][module.name] = module.busy_cycles;
  }
  for (const DeviceLayerEstimate& layer : estimate.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"operator", layer.op},
                              {"macs", layer.macs},
                              {"instructions", layer.instructions},
                              {"ms", layer.milliseconds},
                              {"share_of_peak", layer.share_of_peak}});
  }
  return json;
}

}  // namespace edgewise::cli
