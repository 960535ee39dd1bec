#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/program.hpp"

// What a model of an accelerator tells of an engine's steps for it. Nothing here is measured.

namespace edgewise {

struct DeviceLayerEstimate {
  std::string name;
  std::string op;
  int64_t macs = 0;
  int64_t instructions = 0;
  double milliseconds = 0;  // from the end of the layer before to its own
  double share_of_peak = 0;
};

struct ModuleEstimate {
  std::string name;
  int64_t busy_cycles = 0;
  std::vector<double> timeline = {};  // the share of each of some equal slices of the time in which it is busy
};

/// For one run of each step on the device. The processor's steps, and its packing of tensors, come on top.
struct DeviceEstimate {
  std::string device;
  bool is_fitted = false;  // whether the model's constants come from times of this board
  double latency_ms = 0;
  int64_t cycles = 0;
  int64_t runs = 0;  // how often the host starts the device
  int64_t host_steps = 0;
  std::vector<ModuleEstimate> modules;
  std::vector<DeviceLayerEstimate> layers;

  double runs_per_second() const { return 1000 / latency_ms; }
};

/// Those that do any work, in bodies too.
int64_t count_host_steps(const Program& program);

/// Nothing for a program with no step on VTA.
std::optional<DeviceEstimate> estimate_device(const Program& program);

/// These fail on such a program. The trace is in the JSON form that Perfetto opens.
std::string disassemble(const Program& program);
std::string trace_device(const Program& program);

}  // namespace edgewise
