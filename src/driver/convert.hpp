#pragma once

#include <map>
#include <optional>
#include <string>

#include "driver/compile.hpp"
#include "driver/device_report.hpp"
#include "driver/equivalence.hpp"
#include "driver/fabric_report.hpp"

// The pipelines from one file to another. Each finds out first whether it can write, and writes whole or not at all.

namespace edgewise {

struct FileSummary {
  std::string path;
  int64_t bytes = 0;
  std::map<std::string, int64_t> operators;
  std::optional<int> opset;  // an engine has none
};

struct ConversionReport {
  FileSummary before;
  FileSummary after;
  std::optional<MacCounts> macs;  // where anything may have been quantized
  std::optional<std::string> plan_path;
  std::optional<Equivalence> check;  // of a simplified model
  std::optional<MeasuredAccuracy> accuracy;
  double seconds = 0;
  std::optional<DeviceEstimate> estimate;
  std::optional<FabricEstimate> fabric;
  std::vector<ObservedRange> ranges;
  FloatLayers float_layers;
  std::map<std::string, ShapeRange> shape_ranges;  // of a quantized model; an engine holds its own
};

/// Of a model that was read from `file`, and of one that was written.
FileSummary summarize_model(const std::string& path, const SharedBytes& file, const Model& model);
FileSummary summarize_model(const std::string& path, const SavedModel& saved);

struct CompilePaths {
  std::string model = {};
  std::string output = {};
  std::optional<std::string> plan = std::nullopt;  // read into the options' plan
  std::optional<std::string> plan_output = std::nullopt;
};

ConversionReport quantize_file(const CompilePaths& paths, CompileOptions options, Listener& listener);
ConversionReport compile_file(const CompilePaths& paths, CompileOptions options, Listener& listener);

/// Writes a quantized model of any dialect in float. The listener hears of any node that has to keep its codes.
ConversionReport dequantize_file(const std::string& model, const std::string& output, Clipping clipping,
                                 Listener& listener);

}  // namespace edgewise
