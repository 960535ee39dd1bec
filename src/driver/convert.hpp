#pragma once

#include <map>
#include <optional>
#include <string>

#include "driver/compile.hpp"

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
  double seconds = 0;
};

struct SimplifyOptions {
  ShapeOptions shapes = {};
  std::optional<int> opset = std::nullopt;  // as for export_onnx
};

ConversionReport simplify_file(const std::string& model, const std::string& output, const SimplifyOptions& options,
                               Listener& listener);

struct CompilePaths {
  std::string model = {};
  std::string output = {};
  std::optional<std::string> plan = std::nullopt;  // read into the options' plan
  std::optional<std::string> plan_output = std::nullopt;
};

ConversionReport quantize_file(const CompilePaths& paths, CompileOptions options, Listener& listener);
ConversionReport compile_file(const CompilePaths& paths, CompileOptions options, Listener& listener);

}  // namespace edgewise
