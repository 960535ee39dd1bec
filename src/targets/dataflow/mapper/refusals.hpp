#pragma once

#include "targets/dataflow/mapper/bounds.hpp"

// Why no mapping exists. Each error names the resource, the need against the supply, the layers, and the way out.

namespace edgewise::dataflow {

[[noreturn]] void refuse_layer(const Fabric& fabric, const Layer& layer, int64_t buffer_bytes);

/// `fewest` is how many contexts the network was found to need.
[[noreturn]] void refuse_contexts(const Fabric& fabric, const Network& network, const Bounds& bounds, int64_t most,
                                  int64_t fewest);

/// `reachable` is the best rate that was found or, if `is_bound`, the best that there can be.
[[noreturn]] void refuse_rate(const Fabric& fabric, const Network& network, double goal, double reachable,
                              bool is_bound);

}  // namespace edgewise::dataflow
