#include "cli/vendor_commands.hpp"

#include "cli/shared_flags.hpp"

namespace edgewise::cli {
namespace {

constexpr Flag target_flag(std::string_view help) { return {kTarget.name, kTarget.value, help, kTarget.store}; }

constexpr Flag kVendorTarget =
    required(target_flag("Such as tensorrt-8.5, jetpack-5.1, hailo-8 or akida-2; see 'edgewise targets'."));

constexpr Flag kDla = {"--dla", "", "TensorRT: for the deep learning accelerator of a Jetson.",
                       [](Text, Arguments& to) { to.uses_dla = true; }};

constexpr Flag kImplicit = {"--implicit", "",
                            "TensorRT 8 to 10: int8 from a calibration cache, and not from Q/DQ nodes.",
                            [](Text, Arguments& to) { to.is_implicit = true; }};

}  // namespace

CommandSpec check_command() {
  return {Command::kCheck,
          "check",
          "MODEL",
          "List every obstacle for a target, and its repair",
          "It exits with status 1 if there is an obstacle, and with 0 if there are only warnings.",
          {{"Options", {kVendorTarget, kDla, kImplicit, kJson, kReport}}, shape_flags()},
          {"check model.onnx --target jetpack-5.1", "check model.onnx --target hailo-8 --json"}};
}

CommandSpec export_command() {
  const Flag output = required(output_flag("OUT.onnx", "The model for the device. All other files go beside it."));
  const Flag input = input_flag("What to measure the error on. Default: the calibration data, or random numbers.");
  const Flag halves = {"--fp16", "", "TensorRT: compute in float16. For version 11 the model itself says so.",
                       [](Text, Arguments& to) { to.uses_halves = true; }};
  const Flag split = {"--split", "", "Hailo: cut the model into parts that each fit one context.",
                      [](Text, Arguments& to) { to.splits = true; }};
  return {Command::kExport,
          "export",
          "MODEL",
          "Repair a model for a vendor's tool chain",
          "What cannot be repaired goes into parts for the host, and 'edgewise run OUT.manifest.json' runs them all.",
          {{"Options", {kVendorTarget, output, input, kDla, kImplicit, halves, split, kKeepClipping, kJson}},
           {"Calibration", {kCalib, kCalibCount, kInputRange, kThreads}},
           image_flags(),
           shape_flags()},
          {"export qat.onnx --target tensorrt-8.4 --max-shape 2x80x64x3 -o repaired.onnx",
           "export head.onnx --target hailo-8 --calib samples.npz --split -o hailo.onnx"}};
}

CommandSpec targets_command() {
  const Flag describe = {"--describe", "",
                         "Print the JSON description of a stock fabric, to edit and give as a target.",
                         [](Text, Arguments& to) { to.describes = true; }};
  return {Command::kTargets,
          "targets",
          "",
          "List the targets and their limits",
          "Each rule has a source, and says how firmly it is known.",
          {{"Options", {target_flag("Show the rules of this one in full."), describe, kDla, kImplicit, kJson}}},
          {"targets", "targets --target tensorrt-8.5 --dla"}};
}

}  // namespace edgewise::cli
