#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/report.hpp"

namespace edgewise {

/// One step of an engine, in the user's terms. It outlives the engine.
struct LayerReport {
  std::string name;
  std::vector<std::string> sources;  // the nodes of the model that it stands for
  std::string op;                    // with what is fused in: "Conv+add+relu"
  std::string kernel;                // or how it does without: "view", "reference", "per-shape", "control", "undecided"
  std::string products;              // as in StepReport
  std::string precision;             // what it computes in
  std::string conversion;            // "float to int8" or "int8 to float" where it makes one, on its own or as its end
  Type output;
  int64_t macs = 0;
  int depth = 0;  // in the bodies of other layers

  // Where it was profiled: the mean for one run, and its part of all layers' time.
  double milliseconds = 0;
  double share = 0;
  double least_milliseconds = 0;

  /// Its rate over the peak of its precision on all threads. Winograd saves products, and so may pass 1.
  double share_of_peak = 0;

  double gmacs_per_second() const { return milliseconds > 0 ? static_cast<double>(macs) / milliseconds / 1e6 : 0; }
};

std::vector<LayerReport> describe_layers(std::span<const StepReport> steps, int64_t profiled_runs = 0);

/// "Conv+add+relu" for a layer, and the operator's own name for any other step.
std::string describe_operator(const Step& step);

}  // namespace edgewise
