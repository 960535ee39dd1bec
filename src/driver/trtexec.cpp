#include "driver/trtexec.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "data/in_file.hpp"
#include "data/sources.hpp"
#include "driver/files.hpp"
#include "driver/inspect.hpp"
#include "driver/outputs.hpp"
#include "driver/scratch_folder.hpp"
#include "targets/vendor/tensorrt/precision.hpp"

namespace edgewise {
namespace {

/// The empty name, which trtexec spells "*", is the same input as any other. Null where there is none.
const Extents* find_shape(const NamedExtents& shapes, const std::string& input) {
  for (const auto& [name, extents] : shapes) {
    if (name == input || name.empty() || input.empty()) return &extents;
  }
  return nullptr;
}

/// Without a range, trtexec builds for one shape, and can then time no other.
ShapeOptions shapes_to_build(const ShapeOptions& given) {
  const auto has_range = [&](const std::string& name) {
    return find_shape(given.min, name) != nullptr || find_shape(given.max, name) != nullptr;
  };
  ShapeOptions shapes{.min = given.min, .max = given.max};
  for (const auto& [name, extents] : given.opt) {
    (has_range(name) ? shapes.opt : shapes.fixed).emplace(name, extents);
  }
  for (const auto& [name, extents] : given.fixed) {
    if (has_range(name)) continue;
    const Extents* built = find_shape(given.opt, name);
    if (built != nullptr && *built != extents) {
      fail_usage(
          "--optShapes alone builds for {} only, but --shapes gives {}; add --minShapes and --maxShapes, or leave out "
          "one of the two",
          format_extents(*built), format_extents(extents));
    }
    shapes.fixed.emplace(name, extents);
  }
  return shapes;
}

/// A loaded engine has a usual shape of its own, which --optShapes overrules too.
ShapeOptions shapes_to_time(const TrtexecOptions& options) {
  ShapeOptions shapes{.fixed = options.shapes.fixed};
  if (options.model) return shapes;
  for (const auto& [name, extents] : options.shapes.opt) {
    if (find_shape(options.shapes.fixed, name) == nullptr) shapes.fixed.emplace(name, extents);
  }
  return shapes;
}

std::optional<vendor::Magnitudes> read_cache(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const SharedBytes file = map_file(path);
  if (!vendor::is_calibration_cache(file.text())) return std::nullopt;
  return in_file(path, [&] { return vendor::parse_calibration_cache(file.text()); });
}

void choose_ranges(const TrtexecOptions& options, CompileOptions& building, Listener& listener) {
  if (!options.is_int8) {
    if (options.calibration) listener.notice("--calib has no effect without --int8.");
    return;
  }
  if (!find_quantized_nodes(load_onnx(*options.model).graph).empty()) {
    if (options.calibration) listener.notice("--calib has no effect: the model's Q/DQ nodes give the ranges.");
    return;
  }
  // trtexec takes a cache that does not exist yet, and makes up its ranges too.
  std::error_code ignored;
  const bool is_absent =
      options.calibration && options.calibration != "random" && !std::filesystem::exists(*options.calibration, ignored);
  if (!options.calibration || is_absent) {
    listener.notice(fmt::format(
        "{}, so --int8 takes its ranges from made-up data. That is good for timing; for accuracy, give a cache or real "
        "samples with --calib.",
        is_absent ? fmt::format("There is no '{}'", *options.calibration) : "There is no --calib"));
    building.calibration = "random";
    return;
  }
  building.magnitudes = read_cache(*options.calibration);
  if (!building.magnitudes) building.calibration = options.calibration;
}

ConversionReport build(const TrtexecOptions& options, const std::string& engine, Listener& listener) {
  CompileOptions building{.shapes = shapes_to_build(options.shapes)};
  choose_ranges(options, building, listener);
  return compile_file({*options.model, engine}, std::move(building), listener);
}

Engine load_engine_only(const std::string& path) {
  ModelOrEngine file = load_model_or_engine(path, UnknownOperators::kKeep);
  if (!std::holds_alternative<Engine>(file.content)) {
    fail_usage("'{}' is a model and no engine; give it as --onnx", path);
  }
  return std::get<Engine>(std::move(file.content));
}

/// Random ones, but for those that have files.
std::vector<Datum> read_inputs(const Runner& runner, const std::map<std::string, std::string>& files) {
  std::vector<Datum> inputs = runner.open_data("random")->data(0);
  for (const auto& [name, path] : files) {
    const auto port = std::ranges::find(runner.inputs(), name, &Port::name);
    if (port == runner.inputs().end()) {
      fail_usage("--loadInputs names '{}', but the inputs are {}", name, quoted_names(runner.inputs()));
    }
    Datum& input = inputs[port - runner.inputs().begin()];
    const Tensor like = input.tensor();
    const SharedBytes file = map_file(path);
    if (file.bytes.size() != like.bytes().size()) {
      fail(
          "'{}' has {} bytes, but the input '{}' takes {} as {}; give its bare elements, as NumPy's tofile writes them",
          path, file.bytes.size(), name, like.bytes().size(), like.type().to_string());
    }
    input = Tensor(like.dtype(), like.extents(), file);
  }
  return inputs;
}

}  // namespace

TrtexecReport run_trtexec(const TrtexecOptions& options, Listener& listener) {
  TrtexecReport report;
  std::optional<ScratchFolder> scratch;
  std::string engine = options.loaded_engine.value_or(options.saved_engine.value_or(""));
  if (engine.empty()) engine = scratch.emplace().path_of("model.engine");
  if (options.model) report.build = build(options, engine, listener);

  Runner runner(engine, load_engine_only(engine), {.shapes = shapes_to_time(options)}, listener);
  scratch.reset();  // now, as Ctrl-C during the timing would leave it behind
  if (options.lists_layers) report.layers = describe_engine(runner.executable(), runner.usual_types(), listener).layers;
  if (options.skips_inference) return report;

  const std::vector<Datum> inputs = read_inputs(runner, options.input_files);
  BenchOptions timing{.seconds = options.seconds,
                      .warm_up_seconds = options.warm_up_ms / 1000,
                      .least_runs = options.iterations,
                      .keeps_times = true,
                      .profile = options.profiles};
  if (!options.input_files.empty()) timing.input = options.input_files.begin()->second;
  report.timing = benchmark(runner, inputs, timing);
  for (size_t index = 0; index < runner.outputs().size(); ++index) {
    const std::string& name = runner.outputs()[index].name;
    const Datum output = runner.context().output(index);
    const std::span<const Tensor> tensors = tensors_in(output);
    for (size_t item = 0; item < tensors.size(); ++item) {
      report.outputs.push_back({output.is_tensor() ? name : fmt::format("{}[{}]", name, item), tensors[item]});
    }
  }
  return report;
}

}  // namespace edgewise
