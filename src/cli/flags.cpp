#include "cli/flags.hpp"

#include "base/error.hpp"
#include "cli/shared_flags.hpp"
#include "cli/trtexec_command.hpp"
#include "cli/vendor_commands.hpp"
#include "onnx/versions.hpp"

namespace edgewise::cli {
namespace {

CommandSpec inspect_command() {
  const Flag disassemble = {"--disassemble", "", "Print an engine's instructions for VTA instead.",
                            [](Text, Arguments& to) { to.disassembles = true; }};
  return {Command::kInspect,
          "inspect",
          "MODEL|ENGINE",
          "Show inputs, outputs, layers and sizes",
          "For an engine it also lists the kernel that each layer runs on here.",
          {{"Options", {kJson, disassemble}}, shape_flags()},
          {"inspect resnet18.onnx", "inspect resnet18.engine --json"}};
}

CommandSpec simplify_command() {
  const Flag opset = {"--opset", "N",
                      "The opset to write. Default: the model's own, raised only where a node needs it.",
                      [](Text text, Arguments& to) {
                        to.opset = static_cast<int>(parse_integer(text, kOldestWrittenOpset, kNewestOpset));
                      }};
  const Flag no_check = {"--no-check", "", "Do not compare the result with the original on random input.",
                         [](Text, Arguments& to) { to.check = false; }};
  return {
      Command::kSimplify,
      "simplify",
      "MODEL",
      "Write the same function in fewer, standard operators",
      "Input and output names stay, and so do open sizes that no flag fixes.",
      {{"Options", {required(output_flag("OUT.onnx", "The model to write.")), opset, no_check, kBake, kJson}},
       image_flags(),
       shape_flags()},
      {"simplify model.onnx -o simple.onnx", "simplify model.onnx --shape input=1x3x224x224 --opset 17 -o fixed.onnx"}};
}

CommandSpec cut_command() {
  const Flag first = {"--from", "NAME...", "The tensors that the body takes, or its first nodes. Default: the inputs.",
                      [](Text text, Arguments& to) { to.from.push_back(text); }, Count::kList};
  const Flag last = {"--to", "NAME...", "The tensors that the body gives, or its last nodes. Default: the outputs.",
                     [](Text text, Arguments& to) { to.to.push_back(text); }, Count::kList};
  const Flag folder = required(output_flag("DIR", "The folder for head.onnx, body.onnx and tail.onnx."));
  return {Command::kCut,
          "cut",
          "MODEL",
          "Split a model into a head, a body and a tail",
          "Run in order, with values matched by name, the parts equal the whole. A part with no node is left out.",
          {{"Options", {first, last, folder, kJson}}, shape_flags()},
          {"cut yolo.onnx --to /head/cv1/Conv /head/cv2/Conv -o parts", "cut model.onnx --from normalized -o parts"}};
}

CommandSpec quantize_command() {
  return {
      Command::kQuantize,
      "quantize",
      "MODEL",
      "Write an int8 model in standard Q/DQ form",
      "It needs --calib, --plan or --scheme. Other runtimes run the result, and compile takes it without calibration.",
      {{"Options", {required(output_flag("OUT.onnx", "The model to write.")), kTarget, kBake, kJson, kReport}},
       calibration_flags(),
       precision_flags(),
       method_flags(),
       image_flags(),
       shape_flags()},
      {"quantize model.onnx --calib samples.npz -o int8.onnx",
       "quantize model.onnx --calib photos/ --mean 0.5 --std 0.5 --plan-out plan.json -o int8.onnx",
       "quantize uint8.onnx --scheme symmetric -o int8.onnx"}};
}

CommandSpec dequantize_command() {
  return {Command::kDequantize,
          "dequantize",
          "MODEL",
          "Write a quantized model in float",
          "It takes Q/DQ, QOperator and dynamic quantization, and restores each Relu and Clip that a range implied.",
          {{"Options", {required(output_flag("OUT.onnx", "The model to write.")), kKeepClipping, kJson}}},
          {"dequantize int8.onnx -o float.onnx"}};
}

CommandSpec compile_command() {
  return {Command::kCompile,
          "compile",
          "MODEL",
          "Build an engine",
          "It is int8 with --calib or --plan, or where the model has Q/DQ nodes, and otherwise float.",
          {{"Options", {required(output_flag("OUT.engine", "The engine to write.")), kTarget, kBake, kJson, kReport}},
           calibration_flags(),
           precision_flags(),
           method_flags(),
           mapper_flags(),
           image_flags(),
           shape_flags()},
          {"compile resnet18.onnx --calib photos/ --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o resnet18.engine",
           "compile detector.onnx --calib photos/ --pixel-scale 1 --bgr --resize letterbox --bake-preprocessing -o "
           "detector.engine",
           "compile model.onnx --min-shape 1x3x224x224 --max-shape 8x3x224x224 -o model.engine"}};
}

CommandSpec run_command() {
  const Flag top = {"--top", "K", "Print the K best classes of each sample, with their scores.",
                    [](Text text, Arguments& to) { to.top = parse_integer(text, 1, kMostSamples); }};
  return {
      Command::kRun,
      "run",
      "MODEL|ENGINE",
      "Run on data, and print or save the outputs",
      "A model runs as it is written: nothing more is quantized. Without --top, each output is summarised.",
      {{"Options",
        {input_flag("What to run on. Only a model without inputs does without."),
         output_flag("OUT.npz", "Save the outputs, or as output_K.pb with FOLDER/. Samples are stacked along axis 0."),
         top, kScores, kThreads, kIsa, kReference}},
       device_flags(),
       image_flags(),
       shape_flags()},
      {"run resnet18.engine --input cat.jpg --top 5", "run model.onnx --input inputs.npz -o outputs.npz"}};
}

CommandSpec bench_command() {
  const Flag seconds = {"--seconds", "S", "How long to time, after warming up. Default: 2.",
                        [](Text text, Arguments& to) { to.seconds = parse_number(text, kLeastSeconds, kMostSeconds); }};
  const Flag profile = {"--profile", "", "Also time each layer, in separate runs.",
                        [](Text, Arguments& to) { to.profile = true; }};
  const Flag trace = {"--trace", "OUT.json", "Write the modelled work of VTA's modules, for Perfetto.",
                      [](Text text, Arguments& to) { to.trace = text; }};
  return {Command::kBench,
          "bench",
          "MODEL|ENGINE",
          "Measure latency, throughput and memory",
          "Only the engine is timed: not loading, preprocessing or copying the outputs.",
          {{"Options",
            {input_flag("Time its first sample. Default: random data of the usual shape."), seconds, profile, trace,
             kJson, kThreads, kIsa}},
           device_flags(),
           image_flags(),
           shape_flags()},
          {"bench resnet18.engine --profile", "bench model.onnx --shape 8x3x224x224 --threads 4 --json"}};
}

CommandSpec compare_command() {
  const Flag tolerance = {"--min-sqnr", "DB", "Exit with status 1 if an output falls below this. Default: 20.",
                          [](Text text, Arguments& to) { to.min_sqnr_db = parse_number(text, -kMostDb, kMostDb); }};
  return {
      Command::kCompare,
      "compare",
      "A B",
      "Show the error of B beside A, by output and by layer",
      "Each is a model or an engine. A layer's local error is what it has when it reads the values of A.",
      {{"Options",
        {input_flag("What to run on. Only a model without inputs does without."), tolerance, kJson, kReport, kThreads,
         kIsa}},
       device_flags(),
       image_flags(),
       shape_flags()},
      {"compare model.onnx model.engine --input photos/", "compare float.onnx int8.onnx --input samples.npz --json"},
      true};
}

CommandSpec eval_command() {
  const Flag labels = {
      "--labels", "FILE",
      "Rows of file,label; or one class a line, or a .npy, in the samples' order; or 'folders', for a folder a class. "
      "Classes count from 0.",
      [](Text text, Arguments& to) { to.labels = text; }, Count::kRequired};
  return {Command::kEval,
          "eval",
          "MODEL|ENGINE",
          "Measure a classifier's top-1 and top-5 accuracy",
          "A label that only ties for its place is a miss.",
          {{"Options",
            {required(input_flag("The samples to classify.")), labels, kScores, kJson, kThreads, kIsa, kReference}},
           device_flags(),
           image_flags(),
           shape_flags()},
          {"eval resnet18.engine --input photos/ --labels photos/labels.csv"}};
}

CommandSpec operators_command() {
  return {Command::kOperators,
          "operators",
          "",
          "List the operators that a model may hold",
          "A composite runs as the simpler operators that define it.",
          {{"Options", {kJson}}},
          {"operators --json"}};
}

CommandSpec reduce_command() {
  const Flag match = {"--match", "TEXT",
                      "What a failure must print. Default: the first run's message, but for names and numbers.",
                      [](Text text, Arguments& to) { to.reducing.match = text; }};
  const Flag timeout = {
      "--timeout", "S", "A run that takes longer counts as a hang, which may be the failure.",
      [](Text text, Arguments& to) { to.reducing.timeout_seconds = parse_number(text, kLeastSeconds, kMostSeconds); }};
  const Flag anonymize = {"--anonymize", "", "Also replace names and weights, and drop documentation and metadata.",
                          [](Text, Arguments& to) { to.reducing.anonymizes = true; }};
  return {
      Command::kReduce,
      "reduce",
      "MODEL",
      "Shrink a model to the least on which a command still fails",
      "The command follows --. Each trial's file takes the place of {} in it, or else of MODEL, or else comes last.",
      {{"Options",
        {output_flag("OUT.onnx", "The model to write. Default: reduced.onnx."), match, timeout, anonymize, kJson}}},
      {"reduce model.onnx --anonymize -o fault.onnx -- trtexec --onnx={} --int8",
       "reduce model.onnx -- python load.py"}};
}

CommandSpec completion_command() {
  return {Command::kCompletion,
          "completion",
          "bash|zsh|fish",
          "Print a script that completes commands and flags in a shell",
          "Load it from the shell's start-up file, as with: source <(edgewise completion bash)",
          {},
          {"completion bash"}};
}

void check_quantization(const Arguments& arguments) {
  if (arguments.calibration && arguments.plan) fail_usage("--plan takes the place of --calib; keep one of them");
  const std::vector<std::pair<std::string_view, bool>> for_calibration = {
      {"--calib-count", arguments.calibration_count.has_value()},
      {"--input-range", arguments.input_range.has_value()},
      {"--ranges", arguments.range_method.has_value()},
      {"--no-equalize", !arguments.equalizes},
      {"--no-compensate", !arguments.compensates},
      {"--no-protect", !arguments.protects},
      {"--min-sqnr", arguments.min_sqnr_db.has_value()},
      {"--max-drop", arguments.max_drop.has_value()}};
  for (const auto& [flag, is_given] : for_calibration) {
    if (is_given && !arguments.calibration) fail_usage("{} needs --calib DATA too", flag);
  }
  if (arguments.percentile && arguments.range_method != RangeMethod::kPercentile) {
    fail_usage("--percentile needs --ranges percentile too");
  }
  if (arguments.scores && !arguments.labels) fail_usage("--scores needs --labels FILE too");
  if (arguments.keeps_clipping && !arguments.scheme) fail_usage("--keep-clipping needs a --scheme to convert to");
}

}  // namespace

std::span<const CommandSpec> commands() {
  static const std::vector<CommandSpec> kCommands = {
      inspect_command(), simplify_command(),  cut_command(),     quantize_command(),  dequantize_command(),
      compile_command(), run_command(),       bench_command(),   compare_command(),   eval_command(),
      check_command(),   export_command(),    targets_command(), operators_command(), trtexec_command(),
      reduce_command(),  completion_command()};
  return kCommands;
}

void check_combination(const Arguments& arguments) {
  if (arguments.command == Command::kQuantize && !arguments.calibration && !arguments.plan && !arguments.scheme) {
    fail_usage(
        "quantize needs --calib DATA, a saved --plan FILE, or a --scheme to convert to; see 'edgewise quantize "
        "--help'");
  }
  if (arguments.command == Command::kQuantize || arguments.command == Command::kCompile) check_quantization(arguments);
  if (arguments.command == Command::kTrtexec) check_trtexec_flags(arguments.trtexec);
  if (arguments.command == Command::kExport && !arguments.calibration &&
      (arguments.calibration_count || arguments.input_range)) {
    fail_usage("{} needs --calib DATA too", arguments.input_range ? "--input-range" : "--calib-count");
  }
  if (arguments.command == Command::kTargets && (arguments.uses_dla || arguments.is_implicit) && !arguments.target) {
    fail_usage("--dla and --implicit need --target T too");
  }
  if (arguments.command == Command::kSimplify && !arguments.images.empty() && !arguments.bakes_preprocessing) {
    fail_usage("simplify uses the image flags only with --bake-preprocessing; add it, or leave them out");
  }
  if (arguments.reference && arguments.instruction_set) {
    fail_usage("--reference uses no kernels, so --isa has nothing to choose; keep one of them");
  }
  if (arguments.vta_timeout && !arguments.vta_driver) fail_usage("--vta-timeout needs --vta-driver PATH too");
  if (arguments.vta_driver && (arguments.reference || arguments.vta_driver->empty())) {
    fail_usage("--vta-driver takes the path of a library, and an engine to run with it");
  }
  if (arguments.disassembles && arguments.json) fail_usage("--disassemble prints text; leave out --json");
  if (arguments.command == Command::kRun && arguments.scores && arguments.top == 0) {
    fail_usage("--scores needs --top K too");
  }
  if (arguments.images.crop_fraction && arguments.images.resize.value_or(ResizeMode::kCrop) != ResizeMode::kCrop) {
    fail_usage("--crop-fraction applies only to --resize crop; leave out one of them");
  }
}

}  // namespace edgewise::cli
