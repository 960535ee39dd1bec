#include "driver/bench.hpp"

#include <algorithm>
#include <cstdlib>

#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/files.hpp"
#include "driver/stopwatch.hpp"

namespace edgewise {
namespace {

constexpr double kWarmUpShare = 0.1;
constexpr double kMostWarmUpSeconds = 1;
constexpr double kProfileShare = 0.5;

/// Keeps the list of times from showing in the memory of a tiny model.
constexpr int64_t kMostRuns = 200'000;

/// Runs for `seconds`, and at least `least_runs` times. Returns the milliseconds of each run.
std::vector<double> time_runs(Runner& runner, std::span<const Datum> inputs, std::string_view stage, double seconds,
                              int64_t least_runs = 1) {
  Context& context = runner.context();
  runner.listener().progress(stage, 0, 0);
  std::vector<double> times;
  const Stopwatch whole;
  do {
    const Stopwatch run;
    context.execute(inputs);
    times.push_back(1000 * run.seconds());
  } while (std::ssize(times) < least_runs || (whole.seconds() < seconds && std::ssize(times) < kMostRuns));
  return times;
}

int64_t peak_resident_bytes() {
  constexpr int64_t kKibibyte = 1024;
  // getrusage is only the fallback, as its peak includes that of the process which started this one.
  const std::string status_path = "/proc/self/status";
  if (::access(status_path.c_str(), R_OK) == 0) {
    constexpr std::string_view kKey = "VmHWM:";
    const std::string status(map_file(status_path).text());
    const size_t found = status.find(kKey);
    if (found != std::string::npos) return kKibibyte * std::strtoll(&status[found + kKey.size()], nullptr, 10);
  }
  rusage usage{};
  return ::getrusage(RUSAGE_SELF, &usage) == 0 ? kKibibyte * usage.ru_maxrss : 0;
}

}  // namespace

BenchReport benchmark(Runner& runner, const BenchOptions& options) {
  return benchmark(runner, runner.open_data(options.input)->data(0), options);
}

BenchReport benchmark(Runner& runner, std::span<const Datum> inputs, const BenchOptions& options) {
  Context& context = runner.context();
  BenchReport report;
  report.estimate = estimate_device(runner.engine().program);
  report.fabric = estimate_fabric(runner.engine().program);
  report.is_simulated = report.fabric || (report.estimate && runner.simulates());
  if (options.trace) {
    check_output("--trace", *options.trace, {runner.path(), options.input});
    write_file(*options.trace, trace_device(runner.engine().program));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    report.inputs.push_back({runner.inputs()[i].name, inputs[i].type()});
  }
  report.threads = context.threads();
  report.instruction_set = runner.instruction_set();

  try {
    context.execute(inputs);
  } catch (const Error& error) {
    if (options.input != "random") throw error.within(fmt::format("running on '{}'", options.input));
    throw error.within("running on random data (--shape and --input choose other data)");
  }
  time_runs(runner, inputs, "Warming up",
            options.warm_up_seconds.value_or(std::min(kWarmUpShare * options.seconds, kMostWarmUpSeconds)));
  std::vector<double> times = time_runs(runner, inputs, "Timing", options.seconds, options.least_runs);
  if (options.keeps_times) report.times_ms = times;
  report.runs = std::ssize(times);
  report.latency_ms = distribution_of(std::move(times));
  report.runs_per_second = 1000 / report.latency_ms.mean;

  if (options.profile) {
    context.set_profiling(true);
    report.profiled_runs = std::ssize(time_runs(runner, inputs, "Profiling", kProfileShare * options.seconds));
    context.set_profiling(false);
  }
  report.layers = describe_layers(context.steps(), report.profiled_runs);
  if (options.profile) report.peak = measure_peak_rates(report.instruction_set);
  for (LayerReport& layer : report.layers) {
    const double peak = layer.precision == "int8" ? report.peak.int8 : report.peak.float32;
    if (peak > 0 && layer.kernel != "vta" && layer.kernel != "dataflow") {
      layer.share_of_peak = layer.gmacs_per_second() / (peak * report.threads);
    }
  }
  report.memory = context.memory();
  report.peak_resident_bytes = peak_resident_bytes();
  return report;
}

}  // namespace edgewise
