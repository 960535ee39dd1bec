#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "driver/image_options.hpp"
#include "driver/shapes.hpp"
#include "quant/range_selection.hpp"
#include "targets/dataflow/mapper/mapper.hpp"

namespace edgewise::cli {

enum class Command {
  kInspect,
  kSimplify,
  kCut,
  kQuantize,
  kDequantize,
  kCompile,
  kRun,
  kBench,
  kCompare,
  kEval,
  kCheck,
  kExport,
  kTargets,
  kOperators
};

/// The command line, checked as far as it can be without opening a file. A command sets only its own flags.
struct Arguments {
  Command command = Command::kInspect;
  std::string file;
  std::string second_file;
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
  std::optional<InputRange> input_range;
  bool bakes_preprocessing = false;

  std::optional<std::string> scheme;
  std::optional<RangeMethod> range_method;
  std::optional<double> percentile;
  bool equalizes = true;
  bool compensates = true;
  bool protects = true;
  bool keeps_clipping = false;
  std::vector<std::string> keep_float;
  std::optional<double> min_sqnr_db;
  std::optional<double> max_drop;

  dataflow::MapOptions mapping;
  bool describes = false;

  bool uses_dla = false;
  bool is_implicit = false;
  bool uses_halves = false;
  bool splits = false;

  std::optional<std::string> input;
  std::optional<std::string> instruction_set;
  bool reference = false;
  int64_t top = 0;
  std::optional<std::string> scores;
  std::optional<std::string> labels;
  std::optional<double> seconds;
  bool profile = false;

  std::optional<std::string> vta_driver;
  std::optional<double> vta_timeout;
  std::optional<std::string> trace;
  bool disassembles = false;
};

/// Returns nothing when it has printed the help or the version instead.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace edgewise::cli
