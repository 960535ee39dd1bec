#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/image_options.hpp"
#include "driver/shapes.hpp"

namespace edgewise::cli {

enum class Command { kInspect, kSimplify, kCut, kQuantize, kCompile, kRun, kBench, kEval, kOperators };

/// The command line, checked as far as it can be without opening a file. A command sets only its own flags.
struct Arguments {
  Command command = Command::kInspect;
  std::string file;
  std::optional<std::string> output;
  ShapeOptions shapes;
  ImageOptions images;
  int threads = 0;
  bool json = false;

  std::optional<int> opset;
  bool check = true;
  std::vector<std::string> from;
  std::vector<std::string> to;
  std::optional<std::string> target;
  std::optional<std::string> calibration;
  std::optional<int64_t> calibration_count;
  std::optional<std::string> plan;
  std::optional<std::string> plan_output;

  std::optional<std::string> input;
  std::optional<std::string> instruction_set;
  bool reference = false;
  int64_t top = 0;
  std::optional<std::string> scores;
  std::optional<std::string> labels;
  std::optional<double> seconds;
  bool profile = false;
};

/// Returns nothing when it has printed the help or the version instead.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace edgewise::cli
