#pragma once

#include "driver/convert.hpp"

namespace edgewise {

struct CutOptions {
  /// Names of tensors, or of the first and the last nodes of the body; see `partition`.
  std::vector<std::string> from = {};
  std::vector<std::string> to = {};
  ShapeOptions shapes = {};
};

struct PartReport {
  std::string name;
  FileSummary file;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct CutReport {
  std::vector<PartReport> parts;  // in the order in which they run
};

/// Writes head.onnx, body.onnx and tail.onnx into a folder, without simplifying. A part with no node has no file.
CutReport cut_file(const std::string& model, const std::string& folder, const CutOptions& options, Listener& listener);

}  // namespace edgewise
