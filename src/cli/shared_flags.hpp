#pragma once

#include "cli/flags.hpp"
#include "cli/values.hpp"
#include "runtime/context.hpp"

// The flags that several commands have.

namespace edgewise::cli {

using Count = Flag::Count;
using Text = const std::string&;

inline constexpr int64_t kMostSamples = 1'000'000'000;
inline constexpr double kMostDb = 200;
inline constexpr double kLeastSeconds = 0.001;
inline constexpr double kMostSeconds = 86'400;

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

inline constexpr Flag kJson = {"--json", "", "Print the report as JSON.", [](Text, Arguments& to) { to.json = true; }};

inline constexpr Flag kReport = {"--report", "OUT.html", "Also write a page that shows the graph, and what was found.",
                                 [](Text text, Arguments& to) { to.page = text; }};

inline constexpr Flag kThreads = {
    "--threads", "N", "Threads to use. Default: one for each processor.",
    [](Text text, Arguments& to) { to.threads = static_cast<int>(parse_integer(text, 1, kMostThreads)); }};

inline constexpr Flag kIsa = {"--isa", "NAME",
                              "The kernels, such as avx2, neon or portable. Default: the fastest here.",
                              [](Text text, Arguments& to) { to.instruction_set = text; }};

inline constexpr Flag kReference = {
    "--reference", "",
    "Run a model, or an engine's layers for a fabric, on the plain interpreter: slow and independent.",
    [](Text, Arguments& to) { to.reference = true; }};

inline constexpr Flag kScores = {
    "--scores", "NAME", "The output that holds the class scores. Default: the first of the shape [batch, classes].",
    [](Text text, Arguments& to) { to.scores = text; }};

inline constexpr Flag kTarget = {"--target", "T", "The device to compile for, or its JSON description. Default: cpu.",
                                 [](Text text, Arguments& to) { to.target = text; }};

inline constexpr Flag kBake = {"--bake-preprocessing", "",
                               "Put the image flags into the model, so that it takes uint8 RGB pixels, channels last.",
                               [](Text, Arguments& to) { to.bakes_preprocessing = true; }};

inline constexpr Flag kKeepClipping = {
    "--keep-clipping", "", "Of a quantized model, keep every range as a Clip, and not only an implied Relu or Relu6.",
    [](Text, Arguments& to) { to.keeps_clipping = true; }};

inline constexpr Flag kCalib = {"--calib", "DATA",
                                "Typical inputs, from which the int8 ranges are taken, or 'random' for made-up ones.",
                                [](Text text, Arguments& to) { to.calibration = text; }};

inline constexpr Flag kCalibCount = {
    "--calib-count", "N", "Use at most this many samples.",
    [](Text text, Arguments& to) { to.calibration_count = parse_integer(text, 1, kMostSamples); }};

inline constexpr Flag kInputRange = {"--input-range", "LOW,HIGH",
                                     "What the inputs run over. Default: what the image flags imply, or -1,1.",
                                     [](Text text, Arguments& to) { to.input_range = parse_input_range(text); }};

FlagGroup device_flags();
FlagGroup mapper_flags();
FlagGroup shape_flags();
FlagGroup image_flags();
FlagGroup calibration_flags();
FlagGroup method_flags();
FlagGroup precision_flags();

}  // namespace edgewise::cli
