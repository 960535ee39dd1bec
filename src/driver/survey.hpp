#pragma once

#include "driver/compare.hpp"
#include "driver/convert.hpp"
#include "driver/device_report.hpp"
#include "driver/fabric_report.hpp"
#include "driver/layer_report.hpp"

namespace edgewise {

/// What a short trial shows of a model or an engine. Whatever could not be measured is absent, and a note says why.
struct Survey {
  std::vector<LayerReport> layers;
  std::optional<double> latency_ms;  // the median here, and then the layers have times too
  std::vector<Port> timed_inputs;
  int threads = 0;
  std::string instruction_set;
  std::optional<DeviceEstimate> estimate;
  std::optional<FabricEstimate> fabric;

  std::optional<CompareReport> errors;
  std::vector<std::string> notes;
};

/// Times the layers on the first sample of `input`. A simulator is not timed.
Survey survey_layers(const std::string& path, const std::string& input, const RunnerOptions& options,
                     Listener& listener);

/// The same for what `compile` or `quantize` wrote, at the shapes that its MACs are counted for. It adds the error
/// beside the model, on a few calibration samples.
Survey survey_conversion(const ConversionReport& report, const CompileOptions& options, Listener& listener);

}  // namespace edgewise
