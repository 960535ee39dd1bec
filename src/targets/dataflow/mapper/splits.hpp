#pragma once

#include "devices/dataflow/mapping.hpp"

namespace edgewise::dataflow {

/// A way to share out a layer.
struct Split {
  int64_t pieces;
  Resources piece;

  Resources whole() const { return piece * pieces; }
};

/// Those whose pieces fit a cluster and take a frame within `period` cycles, each with the fewest units that do. The
/// fewest pieces come first, and there are at most `most`.
std::vector<Split> splits_within(const Fabric& fabric, const Layer& layer, int64_t buffer_bytes, int64_t period,
                                 size_t most);

}  // namespace edgewise::dataflow
