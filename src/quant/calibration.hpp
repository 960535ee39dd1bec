#pragma once

#include "quant/placement.hpp"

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

/// Finds the least and the greatest number of each value. It keeps no sample, so its memory does not grow with them.
/// A value that no sample reaches, in a branch that none takes, gets no range and stays in float.
Plan calibrate(const Graph& graph, const Placement& placement, TappedRunner& runner);

}  // namespace edgewise
