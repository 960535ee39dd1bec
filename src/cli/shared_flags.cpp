#include "cli/shared_flags.hpp"

#include "base/error.hpp"

namespace edgewise::cli {
namespace {

constexpr double kLeastCropFraction = 0.01;
constexpr double kLeastPercentile = 90;

}  // namespace

FlagGroup device_flags() {
  return {"VTA",
          {{"--vta-driver", "PATH", "A library with VTA's C interface, as on a board. Default: the simulator.",
            [](Text text, Arguments& to) { to.vta_driver = text; }},
           {"--vta-timeout", "S", "How long to wait for each run of that device. Default: 10.",
            [](Text text, Arguments& to) { to.vta_timeout = parse_number(text, kLeastSeconds, kMostSeconds); }}}};
}

FlagGroup mapper_flags() {
  constexpr int64_t kMostCount = 100'000;
  constexpr double kLeastCap = 0.01;
  return {"Dataflow fabrics",
          {{"--effort", "N", "How much work goes into improving the first valid mapping, from 0. Default: 10.",
            [](Text text, Arguments& to) { to.mapping.effort = parse_integer(text, 0, kMostCount); }},
           {"--fps", "RATE", "Stop once the modelled frame rate is this, and fail if it cannot be.",
            [](Text text, Arguments& to) { to.mapping.frames_per_second = parse_number(text, 1e-3, 1e9); }},
           {"--batch", "N", "How many frames go through a context before the next is loaded. Default: 1.",
            [](Text text, Arguments& to) { to.mapping.batch = parse_integer(text, 1, kMostCount); }},
           {"--max-contexts", "N", "The most contexts to cut the network into. Default: any.",
            [](Text text, Arguments& to) { to.mapping.most_contexts = parse_integer(text, 1, kMostCount); }},
           {"--max-controllers", "SHARE", "The share of each cluster's controllers to use. Default: 1.",
            [](Text text, Arguments& to) { to.mapping.controller_cap = parse_number(text, kLeastCap, 1); }},
           {"--max-compute", "SHARE", "Likewise for its compute units.",
            [](Text text, Arguments& to) { to.mapping.compute_cap = parse_number(text, kLeastCap, 1); }},
           {"--max-memory", "SHARE", "Likewise for its memory.",
            [](Text text, Arguments& to) { to.mapping.memory_cap = parse_number(text, kLeastCap, 1); }}}};
}

FlagGroup shape_flags() {
  return {"Shapes (also NAME:1x3 and NAME:[1,3]; repeat them or use commas; one input needs no NAME=)",
          {{"--shape", "NAME=1x3x224x224", "Fix an input's open sizes.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.shapes.fixed); }, Count::kRepeatable},
           {"--min-shape", "NAME=SHAPE", "The smallest shape to serve. Default: 1 for each open size.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.shapes.min); }, Count::kRepeatable},
           {"--opt-shape", "NAME=SHAPE", "The usual shape, for images, random data and reports.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.shapes.opt); }, Count::kRepeatable},
           {"--max-shape", "NAME=SHAPE", "The largest shape to serve. Default: no limit.",
            [](Text text, Arguments& to) { add_named_shapes(text, to.shapes.max); }, Count::kRepeatable}}};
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
      {kCalib,
       kCalibCount,
       kInputRange,
       {"--plan-out", "FILE", "Save the plan as JSON, to read, edit and use again.",
        [](Text text, Arguments& to) { to.plan_output = text; }},
       {"--plan", "FILE", "Use a saved plan in place of --calib.", [](Text text, Arguments& to) { to.plan = text; }},
       kThreads}};
}

FlagGroup method_flags() {
  return {
      "Methods",
      {{"--scheme", "WORDS",
        "Any of symmetric, per-tensor, power-of-two, 4-bit and full-range, with commas. It converts a quantized model. "
        "Default: the target's, which for cpu is asymmetric,per-channel,any-scale,8-bit,bounded-sums,multipliers.",
        [](Text text, Arguments& to) {
          with_words({}, text);
          to.scheme = text;
        }},
       kKeepClipping,
       {"--ranges", "METHOD", "How to choose ranges: headroom, minmax, percentile, entropy or mse. Default: headroom.",
        [](Text text, Arguments& to) { to.range_method = parse_range_method(text); }},
       {"--percentile", "P", "How much --ranges percentile keeps at either end. Default: 99.999.",
        [](Text text, Arguments& to) { to.percentile = parse_number(text, kLeastPercentile, 100); }},
       {"--no-equalize", "", "Give all channels of an activation one scale.",
        [](Text, Arguments& to) { to.equalizes = false; }},
       {"--no-compensate", "", "Round weights without the calibration data, and leave biases as they are.",
        [](Text, Arguments& to) { to.compensates = false; }}}};
}

FlagGroup precision_flags() {
  return {"Mixed precision",
          {{"--keep-float", "PATTERN", "Leave the layers of these nodes in float; * stands for any text. Repeatable.",
            [](Text text, Arguments& to) { to.keep_float.push_back(text); }, Count::kRepeatable},
           {"--min-sqnr", "DB", "Leave the fewest MACs in float that give every output this on the calibration data.",
            [](Text text, Arguments& to) { to.min_sqnr_db = parse_number(text, 0, kMostDb); }},
           {"--max-drop", "POINTS", "Likewise, so that top-1 falls by no more.",
            [](Text text, Arguments& to) { to.max_drop = parse_number(text, 0, 100); }},
           {"--labels", "FILE", "The classes of the calibration samples, as for eval.",
            [](Text text, Arguments& to) { to.labels = text; }},
           kScores,
           {"--no-protect", "", "Leave no layer in float unasked.", [](Text, Arguments& to) { to.protects = false; }}}};
}

}  // namespace edgewise::cli
