#include "driver/convert.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "data/image_input.hpp"
#include "driver/files.hpp"
#include "driver/inspect.hpp"
#include "driver/stopwatch.hpp"
#include "driver/targets.hpp"
#include "engine/file.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise {
namespace {

Model read_model(const std::string& path, FileSummary& summary, Listener& listener) {
  listener.progress("Reading", 0, 0);
  const SharedBytes file = map_file(path);
  Model model = parse_model(file, path);
  summary = summarize_model(path, file, model);
  return model;
}

FileSummary write_engine(const Engine& engine, const std::string& path, Listener& listener) {
  listener.progress("Writing", 0, 0);
  return {path, save_engine(engine, path), count_operators(engine.program), std::nullopt};
}

/// Without calibration images, preprocessing that does not suit the input would otherwise fail only on the device.
void check_preprocessing(const Graph& graph, const Preprocessing& preprocessing) {
  if (graph.inputs().size() != 1) return;
  const Value& input = *graph.inputs().front();
  const bool takes_pixels = is_float(input.dtype()) || input.dtype() == DType::kUint8;
  if (!takes_pixels || input.shape() == nullptr) return;
  const std::optional<ImageLayout> layout = ImageLayout::of(*input.shape());
  if (!layout) return;
  try {
    const ImageInput validated(input.dtype(), *layout, preprocessing);
  } catch (const Error& error) {
    throw error.within(fmt::format("input '{}'", input.name()));
  }
}

/// All that quantizing and compiling share before their work: it checks the outputs, and reads the plan and the model.
Model begin(const CompilePaths& paths, CompileOptions& options, FileSummary& summary, Listener& listener) {
  const std::string calibration = options.calibration.value_or("");
  check_output("-o", paths.output, {paths.model, calibration, paths.plan.value_or(""), options.goal.labels});
  if (paths.plan) options.plan = load_plan(*paths.plan);
  if (paths.plan_output) {
    if (find_target(options.target)->own_quantizer() != nullptr) {
      fail_usage("{} has no plan for --plan-out; leave that out", options.target);
    }
    if (!options.calibration && !options.plan) fail_usage("--plan-out has nothing to write; give --calib DATA too");
    for (const std::string& path : {*paths.plan_output, moments_path_for(*paths.plan_output)}) {
      if (!path.empty()) {
        check_output("--plan-out", path, {paths.model, calibration, paths.output, options.goal.labels});
      }
    }
  }
  Model model = read_model(paths.model, summary, listener);
  const std::vector<std::string> weights(model.info.data_files.begin(), model.info.data_files.end());
  check_output("-o", paths.output, weights);
  if (paths.plan_output) check_output("--plan-out", *paths.plan_output, weights);
  if (options.preprocessing) check_preprocessing(model.graph, *options.preprocessing);
  return model;
}

void write_plan(const CompilePaths& paths, const std::optional<Plan>& plan, ConversionReport& report) {
  if (paths.plan_output) save_plan(plan.value_or(Plan()), *paths.plan_output);
  report.plan_path = paths.plan_output;
  if (plan) report.float_layers = plan->float_layers;
}

}  // namespace

FileSummary summarize_model(const std::string& path, const SharedBytes& file, const Model& model) {
  return {path, total_file_bytes(file, model), model.info.operator_counts, model.info.opset};
}

FileSummary summarize_model(const std::string& path, const SavedModel& saved) {
  return {path, saved.file_bytes, saved.operator_counts, saved.opset};
}

ConversionReport quantize_file(const CompilePaths& paths, CompileOptions options, Listener& listener) {
  const Stopwatch stopwatch;
  ConversionReport report;
  Model model = begin(paths, options, report.before, listener);
  const QuantizeResult result = quantize(std::move(model), options, listener);
  listener.progress("Writing", 0, 0);
  report.after = summarize_model(paths.output, save_onnx(result.model, paths.output));
  write_plan(paths, result.plan, report);
  report.macs = result.macs;
  report.shape_ranges = result.shape_ranges;
  report.accuracy = result.accuracy;
  report.ranges = result.ranges;
  report.seconds = stopwatch.seconds();
  return report;
}

ConversionReport compile_file(const CompilePaths& paths, CompileOptions options, Listener& listener) {
  const Stopwatch stopwatch;
  ConversionReport report;
  Model model = begin(paths, options, report.before, listener);
  const CompileResult result = compile(std::move(model), options, listener);
  report.after = write_engine(result.engine, paths.output, listener);
  write_plan(paths, result.plan, report);
  report.macs = result.engine.macs;
  report.estimate = estimate_device(result.engine.program);
  report.fabric = estimate_fabric(result.engine.program);
  report.accuracy = result.accuracy;
  report.ranges = result.ranges;
  report.seconds = stopwatch.seconds();
  return report;
}

ConversionReport dequantize_file(const std::string& model, const std::string& output, Clipping clipping,
                                 Listener& listener) {
  const Stopwatch stopwatch;
  ConversionReport report;
  check_output("-o", output, {model});
  Model restored = read_model(model, report.before, listener);
  check_output("-o", output, {restored.info.data_files.begin(), restored.info.data_files.end()});
  if (find_quantized_nodes(restored.graph).empty()) {
    listener.notice("The model holds nothing quantized; it is only simplified.");
  }
  listener.progress("Simplifying", 0, 0);
  restore_floats(restored.graph, clipping);
  simplify(restored.graph);
  std::vector<std::string> left;
  for (const Node* node : find_quantized_nodes(restored.graph)) {
    left.push_back(node->describe());
  }
  if (!left.empty()) {
    listener.notice(fmt::format("Codes remain where the model takes them, gives them, or computes with them: {}.",
                                join_some(left)));
  }
  listener.progress("Writing", 0, 0);
  report.after = summarize_model(output, save_onnx(restored, output));
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace edgewise
