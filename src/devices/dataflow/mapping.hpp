#pragma once

#include "devices/dataflow/fabric.hpp"
#include "devices/dataflow/network.hpp"

namespace edgewise::dataflow {

/// A layer is split by channels into pieces of equal size.
struct LayerMapping {
  std::vector<int64_t> clusters;     // of each piece
  int64_t units = 1;                 // for each piece
  std::vector<int64_t> buffer_rows;  // for each input

  int64_t pieces() const { return std::ssize(clusters); }
  bool operator==(const LayerMapping&) const = default;
};

struct Mapping {
  std::vector<Stretch> contexts;
  std::vector<LayerMapping> layers;

  bool operator==(const Mapping&) const = default;
};

/// What one of so many pieces needs, if all the layer's buffers together have `buffer_bytes`.
Resources needs_of_piece(const Layer& layer, int64_t pieces, int64_t units, int64_t buffer_bytes);
Resources needs_of_piece(const Layer& layer, const LayerMapping& mapped);

int64_t cycles_per_row(const Fabric& fabric, const Layer& layer, int64_t pieces, int64_t units);

struct ClusterUse {
  Resources resources;
  int64_t links = 0;
};

ClusterUse use_of_cluster(const Network& network, const Mapping& mapping, Stretch context, int64_t cluster);

/// Checks every budget and link, and that no context can deadlock. It shares no code with the mapper's bookkeeping.
void validate(const Fabric& fabric, const Network& network, const Mapping& mapping);

}  // namespace edgewise::dataflow
