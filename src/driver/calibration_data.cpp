#include "driver/calibration_data.hpp"

#include <numeric>

#include "base/error.hpp"
#include "driver/data_check.hpp"
#include "ops/control/trip_limit.hpp"
#include "rewrite/simplify.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise {
namespace {

constexpr int64_t kRandomSamples = 32;

}  // namespace

Context start_on_cpu(Graph graph, int threads) {
  Engine engine{.program = CpuTarget().compile(std::move(graph))};
  return Context(std::make_shared<const Executable>(std::move(engine)), threads);
}

Graph legalized_for_cpu(Graph graph) {
  rewrite(graph, joined({CpuTarget().legalizing_rules(), simplification_rules()}));
  return graph;
}

CalibrationData::CalibrationData(const CompileOptions& options, std::span<const Port> inputs,
                                 const std::map<std::string, ShapeRange>& ranges, Listener& listener)
    : threads_(options.threads), listener_(listener), is_random_(options.calibration == "random") {
  DatasetOptions reading{.preprocessing = options.preprocessing.value_or(Preprocessing{}),
                         .split_batch = true,
                         .random_samples = options.calibration_count.value_or(kRandomSamples),
                         .random_pictures = true,
                         .input_range = options.input_range,
                         .notice = [&](std::string_view message) { listener.notice(message); }};
  std::vector<Port> ports(inputs.begin(), inputs.end());
  for (Port& port : ports) {
    const auto range = ranges.find(port.name);
    if (range == ranges.end()) continue;
    reading.preferred_shapes[port.name] = range->second.opt;
    // Axis 0 is split into samples, but into none smaller than the engine will take.
    if (range->second.min.front() > 1) port.type.shape->front() = range->second.min.front();
    splits_axis_ = splits_axis_ || !port.type.shape->front().is_static();
  }
  // Flags that happen to be the defaults still say that pixels run from 0 to 1.
  if (options.preprocessing == Preprocessing() && !reading.input_range) reading.input_range = {0, 1};
  data_ = open_dataset(*options.calibration, ports, reading);
  const int64_t count = std::min(data_->size(), options.calibration_count.value_or(data_->size()));
  if (count < 1) fail_usage("calibration needs at least one sample, but --calib-count is {}", count);

  if (!is_random_) {
    samples_ = check_samples(*data_, count, ports, {options.preprocessing, options.input_range}, listener);
    return;
  }
  samples_.resize(count);
  std::iota(samples_.begin(), samples_.end(), 0);
  const auto takes_floats = [](const Port& port) { return is_float(port.type.dtype); };
  if (!options.preprocessing && !options.input_range && std::ranges::any_of(ports, takes_floats)) {
    listener.notice(
        "The random samples run from -1 to 1. If real ones do not, give --input-range, or the image flags.");
  }
}

std::vector<Datum> CalibrationData::execute(Context& context, int64_t index) const {
  std::vector<Datum> sample = data_->data(index);
  try {
    constexpr int64_t kMostTrips = 1'000'000;
    const ops::TripLimit limit(kMostTrips);
    context.execute(sample);
  } catch (const Error& error) {
    const std::string_view hint =
        splits_axis_ ? ", split off along axis 0 (if that is no batch, give --shape or --min-shape)" : "";
    throw error.within(fmt::format("calibration sample '{}'{}", data_->name(index), hint));
  }
  return sample;
}

void CalibrationData::run(Graph graph, Observer observer) {
  Context context = start_on_cpu(std::move(graph), threads_);
  context.watch_taps([&](const std::string& label, const Tensor& value) { observer(label, value); });
  for (size_t i = 0; i < samples_.size(); ++i) {
    listener_.progress("Calibrating", static_cast<int64_t>(i), std::ssize(samples_));
    execute(context, samples_[i]);
  }
}

}  // namespace edgewise
