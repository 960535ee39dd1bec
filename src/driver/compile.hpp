#pragma once

#include <optional>
#include <string>

#include "driver/listener.hpp"
#include "driver/shapes.hpp"
#include "engine/engine.hpp"
#include "onnx/model.hpp"
#include "quant/plan.hpp"

namespace edgewise {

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

  /// Quantize nothing that the model does not, not even float weights behind its own Q/DQ pairs.
  bool as_written = false;
};

struct CompileResult {
  Engine engine;
  std::optional<Plan> plan;  // the one that was applied
};

/// Simplifies, quantizes and lowers a model for a target. The listener hears of every layer that is left slow.
CompileResult compile(Model model, const CompileOptions& options, Listener& listener);

struct QuantizeResult {
  Model model;  // in standard Q/DQ form, ready for export_onnx
  std::optional<Plan> plan;
  MacCounts macs;
};

/// The same up to the Q/DQ form, which `compile` then takes without calibration.
QuantizeResult quantize(Model model, const CompileOptions& options, Listener& listener);

}  // namespace edgewise
