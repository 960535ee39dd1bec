#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "data/dataset.hpp"
#include "driver/listener.hpp"
#include "driver/shapes.hpp"
#include "engine/engine.hpp"
#include "onnx/model.hpp"
#include "quant/calibration.hpp"
#include "quant/restoration.hpp"
#include "targets/dataflow/mapper/mapper.hpp"

namespace edgewise {

/// The user's own measure of an engine, on any data. Higher is better.
struct Metric {
  std::function<double(const Engine&)> score;
  double max_drop = 0;  // below the float model's score
};

/// What the int8 model must reach on the calibration data. Layers go back to float until it does.
struct AccuracyGoal {
  std::optional<double> min_sqnr_db = std::nullopt;  // of every output
  std::optional<double> max_drop = std::nullopt;     // of top-1, in points
  std::string labels = {};                           // for that, as `evaluate_accuracy` takes them
  std::string scores = {};
  std::optional<Metric> metric = std::nullopt;

  bool is_set() const { return min_sqnr_db || max_drop || metric; }
};

struct CompileOptions {
  std::string target = "cpu";
  ShapeOptions shapes = {};

  /// Used on calibration images, and stored in the engine.
  std::optional<Preprocessing> preprocessing = std::nullopt;

  /// A source for open_dataset, or a plan from before. With neither, only what the model itself quantizes runs in int8.
  std::optional<std::string> calibration = std::nullopt;
  std::optional<int64_t> calibration_count = std::nullopt;  // the most samples to use
  std::optional<Plan> plan = std::nullopt;
  int threads = 0;  // for calibration; zero means all

  /// In place of both: the largest magnitudes that another tool found, by value. Those that no layer needs are ignored.
  std::optional<std::map<std::string, float>> magnitudes = std::nullopt;

  /// Quantize nothing that the model does not, not even float weights behind its own Q/DQ pairs.
  bool as_written = false;

  CalibrationOptions methods = {};
  std::optional<InputRange> input_range = std::nullopt;  // what `random` draws from, and what data is checked against

  /// Words for `with_words`. A model that is quantized already is converted to the scheme.
  std::optional<std::string> scheme = std::nullopt;
  Clipping clipping = Clipping::kImplied;

  std::vector<std::string> keep_float = {};  // patterns for the names of nodes
  bool protects = true;                      // whether to find layers that are better left in float
  AccuracyGoal goal = {};

  dataflow::MapOptions mapping = {};  // for a dataflow fabric

  /// Values of the model that the engine is to compute even where fusion makes them needless, for tracing.
  std::set<std::string> traced_values = {};
};

/// The worst output of the int8 model beside the float one, on some of the calibration samples.
struct MeasuredAccuracy {
  std::string output;
  double sqnr_db = 0;
  int64_t samples = 0;
  std::optional<double> top1_drop = std::nullopt;  // in points, where there are labels
  std::optional<double> metric_drop = std::nullopt;
};

struct CompileResult {
  Engine engine;
  std::optional<Plan> plan;  // the one that was applied
  std::optional<MeasuredAccuracy> accuracy;
  std::vector<ObservedRange> ranges;
};

/// Simplifies, quantizes and lowers a model for a target. The listener hears of every layer that is left slow.
CompileResult compile(Model model, const CompileOptions& options, Listener& listener);

struct QuantizeResult {
  Model model;  // in standard Q/DQ form, ready for export_onnx
  std::optional<Plan> plan;
  MacCounts macs;
  std::optional<MeasuredAccuracy> accuracy;
  std::vector<ObservedRange> ranges;
  std::map<std::string, ShapeRange> shape_ranges;  // which an ONNX file cannot hold
};

/// The same up to the Q/DQ form, which `compile` then takes without calibration.
QuantizeResult quantize(Model model, const CompileOptions& options, Listener& listener);

/// The same graph alone, for another compiler: nothing is lowered, and so nothing is told of this processor's kernels.
Graph quantize_graph(Model model, const CompileOptions& options, Listener& listener);

}  // namespace edgewise
