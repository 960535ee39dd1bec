#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "driver/image_options.hpp"
#include "driver/reduce/reduce.hpp"
#include "driver/shapes.hpp"
#include "driver/trtexec.hpp"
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
  kOperators,
  kReduce,
  kTrtexec,
  kCompletion
};

struct TrtexecArguments {
  TrtexecOptions options;
  bool prints_profile = false;
  bool prints_outputs = false;
  std::optional<std::string> profile_path;
  std::optional<std::string> times_path;
  std::optional<std::string> outputs_path;
  std::vector<std::string> idle_flags;  // those that were given, and have no effect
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
  std::optional<std::string> page;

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
  std::optional<Metric> metric;  // no flag gives it, but Python and C++ do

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

  ReduceOptions reducing;
  TrtexecArguments trtexec;
};

/// The text of the help or the version, if the words ask for one. They start with the command, here as below.
std::optional<std::string> answer_at_once(std::span<const std::string> words);

Arguments parse_arguments(std::span<const std::string> words);

}  // namespace edgewise::cli
