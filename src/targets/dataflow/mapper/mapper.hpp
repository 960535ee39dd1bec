#pragma once

#include <optional>

#include "devices/dataflow/mapping.hpp"

namespace edgewise::dataflow {

struct MapOptions {
  int64_t batch = 1;
  std::optional<int64_t> most_contexts = std::nullopt;
  std::optional<double> frames_per_second = std::nullopt;  // the search ends once it has that, and fails if it cannot

  // The shares of each cluster that may be used.
  double controller_cap = 1;
  double compute_cap = 1;
  double memory_cap = 1;

  /// Scales the work spent on improving the first valid mapping. Work is counted in steps, so results repeat exactly.
  int64_t effort = 10;

  bool operator==(const MapOptions&) const = default;
};

struct MapResult {
  Mapping mapping;
  double cycles = 0;        // for a batch, as `Costs` models them
  double least_cycles = 0;  // no mapping of the layers in this order, with these buffers, takes fewer
};

/// Cuts a network that is not empty into contexts, shares out the compute of each, and places the pieces. Where there
/// is no mapping, the error tells what is short.
MapResult map_network(const Fabric& fabric, const Network& network, const MapOptions& options = {});

/// Fails as that does where no search could help, and searches nothing.
void check_bounds(const Fabric& fabric, const Network& network, const MapOptions& options);

}  // namespace edgewise::dataflow
