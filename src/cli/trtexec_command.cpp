#include "cli/trtexec_command.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/shared_flags.hpp"

namespace edgewise::cli {
namespace {

constexpr int64_t kMostIterations = 10'000'000;

/// Those of TensorRT 7 to 10. Each is a switch, or has its value after "=".
constexpr std::string_view kIdleFlags =
    "allocationStrategy allowGPUFallback allowWeightStreaming avgRuns avgTiming batch buildDLAStandalone "
    "builderOptimizationLevel calibProfile device directIO dumpRawBindingsToFile dumpRefit dynamicPlugins "
    "excludeLeanRuntime explicitBatch "
    "exportLayerInfo exposeDMA bf16 fp16 fp8 hardwareCompatibilityLevel heuristic idleTime infStreams inputIOFormats "
    "int4 layerDeviceTypes layerOutputTypes layerPrecisions maxAuxStreams maxBatch maxShapesCalib memPoolSize "
    "minShapesCalib minTiming noBuilderCache noCompilationCache noDataTransfers noTF32 nvtxMode optShapesCalib "
    "outputIOFormats percentile persistentCacheRatio plugins precisionConstraints preview profilingVerbosity refit "
    "separateProfileRun sleepTime sparsity staticPlugins streams strictTypes stronglyTyped tacticSources threads "
    "timingCacheFile useCudaGraph useDLACore useManagedMemory useRuntime useSpinWait versionCompatible "
    "weightStreamingBudget workspace";

FlagGroup build_flags() {
  const auto int8 = [](Text, Arguments& to) { to.trtexec.options.is_int8 = true; };
  const auto skip = [](Text, Arguments& to) { to.trtexec.options.skips_inference = true; };
  return {"Building",
          {{"--onnx", "FILE", "The model.", [](Text text, Arguments& to) { to.trtexec.options.model = text; }},
           {"--saveEngine", "FILE", "Keep the engine. It is Edgewise's, whatever its name: TensorRT cannot load it.",
            [](Text text, Arguments& to) { to.trtexec.options.saved_engine = text; }},
           {"--loadEngine", "FILE", "Time an engine of Edgewise's, in place of --onnx.",
            [](Text text, Arguments& to) { to.trtexec.options.loaded_engine = text; }},
           {"--int8", "", "Quantize a float model. One with Q/DQ nodes is int8 anyway.", int8},
           {"--best", "", "The same.", int8},
           {"--calib", "DATA", "TensorRT's calibration cache, or samples. Default: made-up ones.",
            [](Text text, Arguments& to) { to.trtexec.options.calibration = text; }},
           {"--minShapes", "NAME:SHAPE,...", "The smallest shapes to serve.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.trtexec.options.shapes.min); }},
           {"--optShapes", "NAME:SHAPE,...", "The usual ones, which are timed. Alone, they are the only ones.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.trtexec.options.shapes.opt); }},
           {"--maxShapes", "NAME:SHAPE,...", "The largest.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.trtexec.options.shapes.max); }},
           {"--skipInference", "", "Only build.", skip},
           {"--buildOnly", "", "The same.", skip}}};
}

FlagGroup timing_flags() {
  return {
      "Timing",
      {{"--shapes", "NAME:SHAPE,...", "The shapes to time.",
        [](Text text, Arguments& to) { add_named_shapes(text, to.trtexec.options.shapes.fixed); }},
       {"--loadInputs", "NAME:FILE,...", "Files of bare elements. Default: random numbers.",
        [](Text text, Arguments& to) { add_named_files(text, to.trtexec.options.input_files); }},
       {"--warmUp", "MS", "How long to run before timing. Default: 200.",
        [](Text text, Arguments& to) { to.trtexec.options.warm_up_ms = parse_number(text, 0, 1000 * kMostSeconds); }},
       {"--duration", "S", "Time for at least so long. Default: 3.",
        [](Text text, Arguments& to) { to.trtexec.options.seconds = parse_number(text, 0, kMostSeconds); }},
       {"--iterations", "N", "And at least so many runs. Default: 10.",
        [](Text text, Arguments& to) { to.trtexec.options.iterations = parse_integer(text, 0, kMostIterations); }}}};
}

FlagGroup report_flags() {
  const auto verbose = [](Text, Arguments& to) { to.trtexec.options.lists_layers = true; };
  return {"Reporting",
          {{"--verbose", "", "Also list the engine's layers.", verbose},
           {"--dumpLayerInfo", "", "The same.", verbose},
           {"--dumpProfile", "", "Print the time of each layer.",
            [](Text, Arguments& to) { to.trtexec.prints_profile = true; }},
           {"--dumpOutput", "", "Print the outputs.", [](Text, Arguments& to) { to.trtexec.prints_outputs = true; }},
           {"--exportProfile", "OUT.json", "Save the time of each layer.",
            [](Text text, Arguments& to) { to.trtexec.profile_path = text; }},
           {"--exportTimes", "OUT.json", "Save the time of each run.",
            [](Text text, Arguments& to) { to.trtexec.times_path = text; }},
           {"--exportOutput", "OUT.json", "Save the outputs.",
            [](Text text, Arguments& to) { to.trtexec.outputs_path = text; }}}};
}

}  // namespace

CommandSpec trtexec_command() {
  return {Command::kTrtexec,
          "trtexec",
          "",
          "Build and time an engine for this processor, with the flags of trtexec",
          "Its flags for the GPU, such as --fp16, --workspace and --useDLACore, are accepted, and a note names them as "
          "having no effect. To make a model fit for the real trtexec, see 'edgewise export'.",
          {build_flags(), timing_flags(), report_flags()},
          {"trtexec --onnx=model.onnx --saveEngine=model.trt --int8 --shapes=input:1x3x224x224",
           "trtexec --loadEngine=model.trt --dumpProfile"}};
}

std::vector<std::string> take_idle_flags(std::vector<std::string>& words) {
  const std::vector<std::string_view> known = split(kIdleFlags, " ");
  std::vector<std::string> idle;
  std::erase_if(words, [&](const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || std::ranges::count(known, name.substr(2)) == 0) return false;
    if (std::ranges::count(idle, name) == 0) idle.push_back(name);
    return true;
  });
  return idle;
}

void check_trtexec_flags(const TrtexecArguments& arguments) {
  const TrtexecOptions& options = arguments.options;
  if (options.model.has_value() == options.loaded_engine.has_value()) {
    fail_usage("trtexec needs either --onnx=FILE or --loadEngine=FILE; see 'edgewise trtexec --help'");
  }
  if (options.loaded_engine && options.saved_engine) {
    fail_usage("--saveEngine needs --onnx; to keep an engine, copy it");
  }
}

}  // namespace edgewise::cli
