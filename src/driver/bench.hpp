#pragma once

#include <string>
#include <vector>

#include "driver/device_report.hpp"
#include "driver/fabric_report.hpp"
#include "driver/layer_report.hpp"
#include "driver/runner.hpp"
#include "driver/statistics.hpp"
#include "runtime/peak_rates.hpp"

namespace edgewise {

struct BenchOptions {
  std::string input = "random";  // a source for open_dataset, of which the first sample is used
  double seconds = 2;            // of timed runs, after warming up

  std::optional<double> warm_up_seconds = std::nullopt;  // a tenth of `seconds` if absent, up to one
  int64_t least_runs = 1;
  bool keeps_times = false;

  /// Also time each layer, in further runs, so that the clocks between layers are no part of the latency.
  bool profile = false;

  /// Where to write the modelled work of an accelerator, for Perfetto.
  std::optional<std::string> trace = std::nullopt;
};

struct BenchReport {
  std::vector<Port> inputs;  // as they were timed
  int threads = 0;
  std::string instruction_set;

  int64_t runs = 0;
  Distribution latency_ms;
  std::vector<double> times_ms;  // of each run, where the options ask for them
  double runs_per_second = 0;

  MemoryUse memory;
  int64_t peak_resident_bytes = 0;  // of the whole process

  std::vector<LayerReport> layers;
  int64_t profiled_runs = 0;
  PeakRates peak;  // measured only for a profile

  std::optional<DeviceEstimate> estimate;
  std::optional<FabricEstimate> fabric;
  bool is_simulated = false;  // then the measured times are those of the simulator, and tell nothing of the device
};

/// Times the engine alone: neither reading the input nor copying the outputs.
BenchReport benchmark(Runner& runner, const BenchOptions& options);

/// The same on these inputs, which `options.input` only names.
BenchReport benchmark(Runner& runner, std::span<const Datum> inputs, const BenchOptions& options);

}  // namespace edgewise
