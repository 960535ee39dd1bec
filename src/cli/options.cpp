#include "cli/options.hpp"

namespace edgewise::cli {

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
                  arguments.scores.value_or(""), arguments.metric};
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

}  // namespace edgewise::cli
