#pragma once

#include <optional>

#include "devices/dataflow/mapping.hpp"
#include "engine/program.hpp"

// What the model of a dataflow fabric tells of an engine's steps for it. Nothing here is measured.

namespace edgewise {

struct FabricLayer {
  std::string name;
  std::string operation;
  std::string precision;  // such as "a8_w4"
  int64_t macs = 0;
  std::vector<int64_t> clusters;  // of each piece
  int64_t units = 0;              // of all pieces
  int64_t bytes = 0;
  int64_t cycles = 0;  // for a frame
};

struct FabricContext {
  std::vector<FabricLayer> layers;
  std::vector<dataflow::ClusterUse> clusters;
  size_t slowest_layer = 0;

  int64_t load_cycles = 0;   // none for a context that stays loaded
  int64_t first_cycles = 0;  // until the first frame is through, as simulated
  int64_t host_cycles = 0;   // that a frame takes on the host's link

  bool is_held_by_host() const { return host_cycles > layers[slowest_layer].cycles; }

  /// For each frame after the first.
  int64_t period() const { return std::max(host_cycles, layers[slowest_layer].cycles); }
};

/// The processor's steps, and its converting of tensors, come on top.
struct FabricEstimate {
  std::string device;
  dataflow::Fabric fabric;
  std::vector<FabricContext> contexts;
  int64_t batch = 1;
  double latency_ms = 0;  // until a whole batch is through
  double frames_per_second = 0;
  double above_bound = 0;  // by what share the mapper's cost lies above its lower bound
  int64_t host_steps = 0;

  /// The context that takes the longest.
  size_t bottleneck = 0;
};

/// Nothing for a program with no step on a fabric.
std::optional<FabricEstimate> estimate_fabric(const Program& program);

}  // namespace edgewise
