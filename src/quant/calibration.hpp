#pragma once

#include "quant/expectations.hpp"
#include "quant/observed_range.hpp"
#include "quant/placement.hpp"
#include "quant/range_selection.hpp"

namespace edgewise {

/// Runs a graph on the calibration data, as a fast engine, one sample after another.
class TappedRunner {
 public:
  using Observer = FunctionRef<void(const std::string& label, const Tensor& value)>;

  virtual ~TappedRunner() = default;

  /// The observer sees the input of every Tap node each time that it runs, inside bodies too.
  virtual void run(Graph graph, Observer observer) = 0;
};

/// Adds a Tap, labelled with its name, to each value for which `is_tapped` holds.
void add_taps(Graph& graph, FunctionRef<bool(const Value&)> is_tapped);

struct CalibrationOptions {
  RangeOptions ranges = {};
  bool equalizes_channels = true;
  bool compensates_rounding = true;  // and corrects the bias
};

/// A wider range for some values that share one, to be taken if it costs next to nothing.
struct RoomyRange {
  std::vector<std::string> values;
  Range range;
};

struct Calibration {
  Plan plan;
  std::vector<RoomyRange> roomy_ranges;  // in the graph's order; only for RangeMethod::kHeadroom
  std::vector<ObservedRange> observed;
};

/// Goes through the data once for the channel factors, and once more for the ranges and the moments, which a scheme of
/// shifts takes one after the other. It keeps no sample, so its memory does not grow with them. A value that no sample
/// reaches, in a branch that none takes, gets no range and stays in float.
Calibration calibrate(const Graph& graph, LayerFilter accepts, const Scheme& scheme, const CalibrationOptions& options,
                      TappedRunner& runner, const Expectations& expectations = {});

/// Turns a graph that has the plan's channel factors into Q/DQ form, but for the given layers. The plan's own float
/// layers are not read, so that one plan serves many trials.
void apply_ranges(Graph& graph, const Plan& plan, const FloatLayers& float_layers, LayerFilter accepts,
                  const Scheme& scheme);

}  // namespace edgewise
