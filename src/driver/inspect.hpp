#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/device_report.hpp"
#include "driver/fabric_report.hpp"
#include "driver/layer_report.hpp"
#include "driver/listener.hpp"
#include "driver/shapes.hpp"
#include "runtime/executable.hpp"

namespace edgewise {

struct ModelDetails {
  int opset = 0;
  int64_t ir_version = 0;
  std::string producer;  // with its version
};

struct EngineDetails {
  std::string target;
  uint32_t format_version = 0;
  std::optional<Preprocessing> preprocessing;

  // On this processor, at the `opt` shapes. There is no memory plan where those are unknown, or do not suit the model.
  std::string instruction_set;
  std::vector<LayerReport> layers;
  std::optional<MemoryUse> memory;
  MacCounts planned_macs;  // zero without such a plan

  std::optional<DeviceEstimate> estimate;
  std::optional<FabricEstimate> fabric;
};

struct InspectReport {
  std::string path;
  int64_t file_bytes = 0;
  int64_t weight_bytes = 0;
  int64_t parameters = 0;  // the elements of all constants

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, ShapeRange> shape_ranges;

  /// A model's nodes as its file has them, or an engine's layers.
  std::map<std::string, int64_t> operators;
  int64_t nodes = 0;

  /// At the `opt` shapes. What runs in int8 is decided by compiling, so a model has only a total.
  MacCounts macs;

  // Exactly one of these.
  std::optional<ModelDetails> model;
  std::optional<EngineDetails> engine;
};

/// Describes a model or an engine without running it.
InspectReport inspect(const std::string& path, const ShapeOptions& shapes, Listener& listener);

/// The same for an engine that is loaded already, with inputs of these types.
EngineDetails describe_engine(const std::shared_ptr<const Executable>& executable, const std::vector<Type>& inputs,
                              Listener& listener);

/// The instructions of an engine for its accelerator.
std::string disassemble_file(const std::string& path);

/// The steps of a program and of its bodies, by operator.
std::map<std::string, int64_t> count_operators(const Program& program);

int64_t count_nodes(const std::map<std::string, int64_t>& operators);

}  // namespace edgewise
