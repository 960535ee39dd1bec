#include "cli/flags.hpp"

#include "base/error.hpp"
#include "cli/values.hpp"
#include "onnx/versions.hpp"

namespace edgewise::cli {
namespace {

using Count = Flag::Count;
using Text = const std::string&;

constexpr int64_t kMostThreads = 1024;
constexpr int64_t kMostSamples = 1'000'000'000;
constexpr double kLeastSeconds = 0.001;
constexpr double kMostSeconds = 86'400;
constexpr double kLeastCropFraction = 0.01;

constexpr Flag required(Flag flag) {
  flag.count = Count::kRequired;
  return flag;
}

constexpr Flag output_flag(std::string_view value, std::string_view help) {
  return {"-o", value, help, [](Text text, Arguments& to) { to.output = text; }, Count::kOptional, "--output"};
}

constexpr Flag input_flag(std::string_view help) {
  return {"--input", "DATA", help, [](Text text, Arguments& to) { to.input = text; }};
}

constexpr Flag kJson = {"--json", "", "Print the report as JSON.", [](Text, Arguments& to) { to.json = true; }};

constexpr Flag kThreads = {
    "--threads", "N", "Threads to use. Default: one for each processor.",
    [](Text text, Arguments& to) { to.threads = static_cast<int>(parse_integer(text, 1, kMostThreads)); }};

constexpr Flag kIsa = {"--isa", "NAME",
                       "The kernels: avx512-vnni, avx2, avx2-paired or portable. Default: the fastest here.",
                       [](Text text, Arguments& to) { to.instruction_set = text; }};

constexpr Flag kReference = {"--reference", "",
                             "Run a model on the plain interpreter: slow, and independent of the compiler and kernels.",
                             [](Text, Arguments& to) { to.reference = true; }};

constexpr Flag kScores = {"--scores", "NAME",
                          "The output that holds the class scores. Default: the first of the shape [batch, classes].",
                          [](Text text, Arguments& to) { to.scores = text; }};

constexpr Flag kTarget = {"--target", "T", "The device to compile for. Default: cpu.",
                          [](Text text, Arguments& to) { to.target = text; }};

FlagGroup shape_flags() {
  return {"Shapes (once for each input; a model with one input needs no NAME=)",
          {{"--shape", "NAME=1x3x224x224", "Fix an input's open sizes.",
            [](Text text, Arguments& to) { add_named_shape(text, to.shapes.fixed); }, Count::kRepeatable},
           {"--min-shape", "NAME=SHAPE", "The smallest shape to serve. Default: 1 for each open size.",
            [](Text text, Arguments& to) { add_named_shape(text, to.shapes.min); }, Count::kRepeatable},
           {"--opt-shape", "NAME=SHAPE", "The usual shape, for images, random data and reports.",
            [](Text text, Arguments& to) { add_named_shape(text, to.shapes.opt); }, Count::kRepeatable},
           {"--max-shape", "NAME=SHAPE", "The largest shape to serve. Default: no limit.",
            [](Text text, Arguments& to) { add_named_shape(text, to.shapes.max); }, Count::kRepeatable}}};
}

FlagGroup image_flags() {
  return {"Images (they become (pixel * scale - mean) / std; an engine keeps these as its defaults)",
          {{"--mean", "A,B,C", "One value, or one for each channel in the model's order. Default: 0.",
            [](Text text, Arguments& to) { to.images.mean = parse_floats(text); }},
           {"--std", "A,B,C", "Likewise. Default: 1.",
            [](Text text, Arguments& to) { to.images.deviation = parse_divisors(text); }},
           {"--pixel-scale", "S", "Multiplies pixels of 0 to 255; a number or a fraction. Default: 1/255.",
            [](Text text, Arguments& to) { to.images.pixel_scale = parse_scale(text); }},
           {"--bgr", "", "The model takes blue, green, red.", [](Text, Arguments& to) { to.images.bgr = true; }},
           {"--rgb", "", "The model takes red, green, blue. This is the default.",
            [](Text, Arguments& to) {
              if (to.images.bgr) fail_usage("it contradicts --bgr; keep one of them");
              to.images.bgr = false;
            }},
           {"--resize", "MODE", "crop (cover the input and keep the centre), stretch or letterbox. Default: crop.",
            [](Text text, Arguments& to) { to.images.resize = parse_resize_mode(text); }},
           {"--crop-fraction", "F", "How much a crop keeps: 0.875 for \"resize to 256, crop 224\". Default: 1.",
            [](Text text, Arguments& to) {
              to.images.crop_fraction = static_cast<float>(parse_number(text, kLeastCropFraction, 1));
            }}}};
}

FlagGroup calibration_flags() {
  return {
      "Calibration",
      {{"--calib", "DATA", "Typical inputs, from which the int8 ranges are taken.",
        [](Text text, Arguments& to) { to.calibration = text; }},
       {"--calib-count", "N", "Use at most this many samples.",
        [](Text text, Arguments& to) { to.calibration_count = parse_integer(text, 1, kMostSamples); }},
       {"--plan-out", "FILE", "Save the ranges as JSON, to read, edit and use again.",
        [](Text text, Arguments& to) { to.plan_output = text; }},
       {"--plan", "FILE", "Use saved ranges in place of --calib.", [](Text text, Arguments& to) { to.plan = text; }},
       kThreads}};
}

CommandSpec inspect_command() {
  return {Command::kInspect,
          "inspect",
          "MODEL|ENGINE",
          "Show inputs, outputs, layers and sizes",
          "For an engine it also lists the kernel that each layer runs on here.",
          {{"Options", {kJson}}, shape_flags()},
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
      {{"Options", {required(output_flag("OUT.onnx", "The model to write.")), opset, no_check}}, shape_flags()},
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
  return {Command::kQuantize,
          "quantize",
          "MODEL",
          "Write an int8 model in standard Q/DQ form",
          "It needs --calib or --plan. Other runtimes run the result, and compile takes it without calibration.",
          {{"Options", {required(output_flag("OUT.onnx", "The model to write.")), kTarget}},
           calibration_flags(),
           image_flags(),
           shape_flags()},
          {"quantize model.onnx --calib samples.npz -o int8.onnx",
           "quantize model.onnx --calib photos/ --mean 0.5 --std 0.5 --plan-out plan.json -o int8.onnx"}};
}

CommandSpec compile_command() {
  return {Command::kCompile,
          "compile",
          "MODEL",
          "Build an engine",
          "It is int8 with --calib or --plan, or where the model has Q/DQ nodes, and otherwise float.",
          {{"Options", {required(output_flag("OUT.engine", "The engine to write.")), kTarget}},
           calibration_flags(),
           image_flags(),
           shape_flags()},
          {"compile resnet18.onnx --calib photos/ --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o resnet18.engine",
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
       image_flags(),
       shape_flags()},
      {"run resnet18.engine --input cat.jpg --top 5", "run model.onnx --input inputs.npz -o outputs.npz"}};
}

CommandSpec bench_command() {
  const Flag seconds = {"--seconds", "S", "How long to time, after warming up. Default: 2.",
                        [](Text text, Arguments& to) { to.seconds = parse_number(text, kLeastSeconds, kMostSeconds); }};
  const Flag profile = {"--profile", "", "Also time each layer, in separate runs.",
                        [](Text, Arguments& to) { to.profile = true; }};
  return {Command::kBench,
          "bench",
          "MODEL|ENGINE",
          "Measure latency, throughput and memory",
          "Only the engine is timed: not loading, preprocessing or copying the outputs.",
          {{"Options",
            {input_flag("Time its first sample. Default: random data of the usual shape."), seconds, profile, kJson,
             kThreads, kIsa}},
           image_flags(),
           shape_flags()},
          {"bench resnet18.engine --profile", "bench model.onnx --shape 8x3x224x224 --threads 4 --json"}};
}

CommandSpec eval_command() {
  const Flag labels = {
      "--labels", "FILE",
      "Rows of file,label; or one class a line, or a .npy, in the samples' order. Classes count from 0.",
      [](Text text, Arguments& to) { to.labels = text; }, Count::kRequired};
  return {Command::kEval,
          "eval",
          "MODEL|ENGINE",
          "Measure a classifier's top-1 and top-5 accuracy",
          "A label that only ties for its place is a miss.",
          {{"Options",
            {required(input_flag("The samples to classify.")), labels, kScores, kJson, kThreads, kIsa, kReference}},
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

}  // namespace

std::span<const CommandSpec> commands() {
  static const std::vector<CommandSpec> kCommands = {inspect_command(),  simplify_command(), cut_command(),
                                                     quantize_command(), compile_command(),  run_command(),
                                                     bench_command(),    eval_command(),     operators_command()};
  return kCommands;
}

void check_combination(const Arguments& arguments) {
  if (arguments.command == Command::kQuantize && !arguments.calibration && !arguments.plan) {
    fail_usage("quantize needs --calib DATA, or a saved --plan FILE; see 'edgewise quantize --help'");
  }
  if (arguments.calibration && arguments.plan) fail_usage("--plan takes the place of --calib; keep one of them");
  if (arguments.calibration_count && !arguments.calibration) fail_usage("--calib-count needs --calib DATA too");
  if (arguments.reference && arguments.instruction_set) {
    fail_usage("--reference uses no kernels, so --isa has nothing to choose; keep one of them");
  }
  if (arguments.command == Command::kRun && arguments.scores && arguments.top == 0) {
    fail_usage("--scores needs --top K too");
  }
  if (arguments.images.crop_fraction && arguments.images.resize.value_or(ResizeMode::kCrop) != ResizeMode::kCrop) {
    fail_usage("--crop-fraction applies only to --resize crop; leave out one of them");
  }
}

}  // namespace edgewise::cli
