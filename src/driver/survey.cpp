#include "driver/survey.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "driver/bench.hpp"
#include "driver/inspect.hpp"

namespace edgewise {
namespace {

constexpr double kTimedSeconds = 0.4;
constexpr int64_t kComparedSamples = 8;

/// The command's own work has succeeded by now, and must not fail for want of a figure.
void attempt(std::string_view figure, Survey& survey, FunctionRef<void()> measure) {
  try {
    measure();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    survey.notes.push_back(fmt::format("{} could not be measured: {}", figure, error.what()));
  }
}

ImageOptions all_of(const Preprocessing& images) {
  return {images.pixel_scale, images.mean, images.deviation, images.bgr, images.resize, images.crop_fraction};
}

/// What gives a quantized model the ranges that it was made for. Sizes that nobody chose are left to be guessed again,
/// unless baking has moved the axes, and with them the guesses.
ShapeOptions shapes_of(const std::map<std::string, ShapeRange>& ranges, bool is_baked) {
  ShapeOptions shapes;
  for (const auto& [name, range] : ranges) {
    if (!has_limits(range) && !is_baked) continue;
    shapes.min[name] = range.min;
    shapes.opt[name] = range.opt;
  }
  return shapes;
}

enum class TimedShape { kOfSample, kUsual };

std::vector<Datum> sample_to_time(const Runner& runner, const std::string& input, TimedShape shape) {
  if (input == "random") return runner.open_data(input)->data(0);
  std::vector<Datum> sample = runner.open_data(input, Runner::Batches::kSplit)->data(0);
  if (shape == TimedShape::kOfSample) return sample;
  std::vector<Datum> usual = runner.open_data("random")->data(0);
  if (std::ranges::equal(sample, usual, {}, &Datum::type, &Datum::type)) return sample;
  return usual;
}

Survey time_layers(const std::string& path, const std::string& input, TimedShape shape, RunnerOptions options,
                   Listener& listener) {
  options.device = {};  // an accelerator is modelled, so a real one need not be opened
  Survey survey;
  Listener quiet;  // the notices would be those of the command again
  listener.progress("Timing for the report", 0, 0);
  attempt("The time", survey, [&] {
    Runner runner(path, options, quiet);
    EngineDetails engine = describe_engine(runner.executable(), runner.usual_types(), quiet);
    survey.layers = std::move(engine.layers);
    survey.estimate = std::move(engine.estimate);
    survey.fabric = std::move(engine.fabric);
    if (survey.estimate || survey.fabric) return;
    const std::vector<Datum> sample = sample_to_time(runner, input, shape);
    BenchReport timed = benchmark(runner, sample, {.input = input, .seconds = kTimedSeconds, .profile = true});
    survey.layers = std::move(timed.layers);
    survey.latency_ms = timed.latency_ms.median;
    survey.timed_inputs = timed.inputs;
    survey.threads = timed.threads;
    survey.instruction_set = timed.instruction_set;
  });
  return survey;
}

}  // namespace

Survey survey_layers(const std::string& path, const std::string& input, const RunnerOptions& options,
                     Listener& listener) {
  return time_layers(path, input, TimedShape::kOfSample, options, listener);
}

Survey survey_conversion(const ConversionReport& report, const CompileOptions& options, Listener& listener) {
  const bool is_baked = options.preprocessing && options.preprocessing->is_baked;
  RunnerOptions running{.shapes = shapes_of(report.shape_ranges, is_baked), .threads = options.threads};
  if (options.preprocessing) running.images = all_of(*options.preprocessing);
  const std::string input = options.calibration.value_or("random");
  Survey survey = time_layers(report.after.path, input, TimedShape::kUsual, running, listener);

  listener.progress("Comparing for the report", 0, 0);
  attempt("The error", survey, [&] {
    Listener quiet;
    const CompareOptions comparing{
        .input = input, .running = running, .most_samples = kComparedSamples, .expected_shapes = options.shapes};
    survey.errors = compare(report.before.path, report.after.path, comparing, quiet);
  });
  if (survey.errors && input == "random") {
    survey.notes.emplace_back("Errors are those on random numbers. 'edgewise compare --report' takes real data.");
  }
  return survey;
}

}  // namespace edgewise
