#pragma once

#include "targets/vta/layer.hpp"

namespace edgewise::vta {

/// A tensor's room in DRAM, from the layer that writes it to the last that reads it.
struct Lease {
  int64_t bytes;
  Interval layers;
  int64_t address = 0;
};

/// Gives each its address, so that none overlap while they last. Returns the sizes of the segments.
std::vector<int64_t> plan_scratch(std::span<Lease> leases);

}  // namespace edgewise::vta
