#pragma once

#include <optional>

#include "targets/dataflow/mapper/buffers.hpp"

namespace edgewise::dataflow {

/// Splits the layers of a context so that each takes a frame within `period` cycles, and puts the pieces into clusters.
/// It is greedy at first, and then backtracks for up to `patience` steps, which makes it exact on small contexts. Adds
/// its steps to `work`.
std::optional<std::vector<LayerMapping>> place_context(const Fabric& fabric, const Network& network,
                                                       const BufferPlan& buffers, Stretch context, int64_t period,
                                                       int64_t patience, int64_t& work);

}  // namespace edgewise::dataflow
