#include <new>

#include "base/error.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "cli/reports.hpp"
#include "cli/vendor_reports.hpp"
#include "driver/simplify.hpp"
#include "driver/targets.hpp"

namespace edgewise::cli {
namespace {

CompilePaths compile_paths(const Arguments& arguments) {
  return {arguments.file, arguments.output.value(), arguments.plan, arguments.plan_output};
}

std::optional<Preprocessing> preprocessing_of(const Arguments& arguments) {
  if (arguments.images.empty() && !arguments.bakes_preprocessing) return std::nullopt;
  return arguments.images.over({.is_baked = arguments.bakes_preprocessing});
}

Clipping clipping_of(const Arguments& arguments) {
  return arguments.keeps_clipping ? Clipping::kAll : Clipping::kImplied;
}

CompileOptions compile_options(const Arguments& arguments) {
  CompileOptions options;
  options.target = arguments.target.value_or(options.target);
  options.shapes = arguments.shapes;
  options.preprocessing = preprocessing_of(arguments);
  options.calibration = arguments.calibration;
  options.calibration_count = arguments.calibration_count;
  options.threads = arguments.threads;
  options.input_range = arguments.input_range;
  RangeOptions& ranges = options.methods.ranges;
  ranges = {arguments.range_method.value_or(ranges.method), arguments.percentile.value_or(ranges.percentile)};
  options.methods.equalizes_channels = arguments.equalizes;
  options.methods.compensates_rounding = arguments.compensates;
  options.scheme = arguments.scheme;
  options.clipping = clipping_of(arguments);
  options.keep_float = arguments.keep_float;
  options.protects = arguments.protects;
  options.goal = {arguments.min_sqnr_db, arguments.max_drop, arguments.labels.value_or(""),
                  arguments.scores.value_or("")};
  options.mapping = arguments.mapping;
  return options;
}

ExportOptions export_options(const Arguments& arguments) {
  return {.common = compile_options(arguments),
          .tensorrt = {arguments.uses_dla, arguments.is_implicit},
          .uses_halves = arguments.uses_halves,
          .splits = arguments.splits,
          .input = arguments.input};
}

RunnerOptions runner_options(const Arguments& arguments) {
  return {.shapes = arguments.shapes,
          .images = arguments.images,
          .threads = arguments.threads,
          .instruction_set = arguments.instruction_set.value_or(""),
          .reference = arguments.reference,
          .device = {arguments.vta_driver.value_or(""),
                     arguments.vta_timeout.value_or(DeviceOptions().vta_timeout_seconds)}};
}

Runner open_runner(const Arguments& arguments, Listener& listener) {
  return {arguments.file, runner_options(arguments), listener};
}

RunReport run(const Arguments& arguments, Listener& listener) {
  Runner runner = open_runner(arguments, listener);
  return run_samples(runner, {.input = arguments.input.value_or(""),
                              .output = arguments.output,
                              .top = arguments.top,
                              .scores = arguments.scores.value_or("")});
}

BenchReport bench(const Arguments& arguments, Listener& listener) {
  BenchOptions options;
  options.input = arguments.input.value_or(options.input);
  options.seconds = arguments.seconds.value_or(options.seconds);
  options.profile = arguments.profile;
  options.trace = arguments.trace;
  Runner runner = open_runner(arguments, listener);
  return benchmark(runner, options);
}

EvalReport eval(const Arguments& arguments, Listener& listener) {
  Runner runner = open_runner(arguments, listener);
  return evaluate_accuracy(runner, {arguments.input.value(), arguments.labels.value(), arguments.scores.value_or("")});
}

/// What to print, which waits until the progress line is gone.
struct Result {
  std::string text;
  int status = 0;
};

Result compare_files(const Arguments& arguments, Listener& listener) {
  CompareOptions options{.input = arguments.input.value_or(""), .running = runner_options(arguments)};
  options.min_sqnr_db = arguments.min_sqnr_db.value_or(options.min_sqnr_db);
  const CompareReport report = compare(arguments.file, arguments.second_file, options, listener);
  return {arguments.json ? as_json(report) : as_text(report), report.passes() ? 0 : 1};
}

Result execute(const Arguments& arguments) {
  Console console;
  const auto present = [&](const auto& report) { return arguments.json ? as_json(report) : as_text(report); };
  switch (arguments.command) {
    case Command::kInspect:
      if (arguments.disassembles) return {disassemble_file(arguments.file)};
      return {present(inspect(arguments.file, arguments.shapes, console))};
    case Command::kSimplify:
      return {as_text(simplify_file(arguments.file, arguments.output.value(),
                                    {arguments.shapes, arguments.opset, arguments.check, preprocessing_of(arguments)},
                                    console))};
    case Command::kCut:
      return {present(cut_file(arguments.file, arguments.output.value(),
                               {arguments.from, arguments.to, arguments.shapes}, console))};
    case Command::kQuantize:
      return {as_text(quantize_file(compile_paths(arguments), compile_options(arguments), console))};
    case Command::kDequantize:
      return {as_text(dequantize_file(arguments.file, arguments.output.value(), clipping_of(arguments), console))};
    case Command::kCompile:
      return {as_text(compile_file(compile_paths(arguments), compile_options(arguments), console))};
    case Command::kRun:
      return {as_text(run(arguments, console))};
    case Command::kBench:
      return {present(bench(arguments, console))};
    case Command::kCompare:
      return compare_files(arguments, console);
    case Command::kEval:
      return {present(eval(arguments, console))};
    case Command::kCheck: {
      const CheckReport report = check_file(arguments.file, export_options(arguments), console);
      return {present(report), report.count(vendor::Severity::kObstacle) > 0 ? 1 : 0};
    }
    case Command::kExport:
      return {present(export_file(arguments.file, arguments.output.value(), export_options(arguments), console))};
    case Command::kTargets:
      if (arguments.describes) return {describe_fabric(arguments.target.value_or(""))};
      return {present(list_targets(arguments.target, {arguments.uses_dla, arguments.is_implicit}))};
    case Command::kOperators:
      return {present(list_operators())};
  }
  fail_internal("a command has no action");
}

int report_failure(ErrorKind kind, std::string message) {
  if (kind == ErrorKind::kInternal) message += " (this is a bug in Edgewise; please report it with the command)";
  print_message("error", message);
  return static_cast<int>(kind);
}

}  // namespace
}  // namespace edgewise::cli

int main(int count, char** words) {
  using namespace edgewise;
  using namespace edgewise::cli;
  try {
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    if (!arguments) return 0;
    const Result result = execute(*arguments);
    print_result(result.text);
    return result.status;
  } catch (const Error& error) {
    return report_failure(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return report_failure(ErrorKind::kBadInput, "out of memory; try smaller shapes or fewer samples");
  } catch (const std::exception& error) {
    return report_failure(ErrorKind::kInternal, error.what());
  } catch (...) {
    return report_failure(ErrorKind::kInternal, "an exception of an unknown type");
  }
}
