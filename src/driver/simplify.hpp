#pragma once

#include "driver/convert.hpp"

namespace edgewise {

struct SimplifyOptions {
  ShapeOptions shapes = {};
  std::optional<int> opset = std::nullopt;  // as for export_onnx
  bool check = true;
  std::optional<Preprocessing> baked = std::nullopt;  // as for bake_preprocessing
};

/// Writes the same function in no more nodes, unless the options need more. When the check finds that the results
/// differ, it fails and writes nothing.
ConversionReport simplify_file(const std::string& model, const std::string& output, const SimplifyOptions& options,
                               Listener& listener);

}  // namespace edgewise
