#include "targets/dataflow/mapper/splits.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::dataflow {

std::vector<Split> splits_within(const Fabric& fabric, const Layer& layer, int64_t buffer_bytes, int64_t period,
                                 size_t most) {
  std::vector<Split> splits;
  const int64_t row_cycles = period / layer.rows;
  const int64_t most_pieces = std::min(layer.channels, fabric.whole().controllers);
  for (int64_t pieces = 1; row_cycles > 0 && pieces <= most_pieces && splits.size() < most; ++pieces) {
    const int64_t channels = ceil_divide(layer.channels, pieces);
    if (pieces > 1 && channels == ceil_divide(layer.channels, pieces - 1)) continue;
    const int64_t macs_per_cycle = ceil_divide(checked_multiply(channels, layer.channel_macs), row_cycles);
    const int64_t units = std::max<int64_t>(ceil_divide(macs_per_cycle, fabric.macs_per_cycle), 1);
    if (units > fabric.units_per_piece) continue;
    const Split split = {pieces, needs_of_piece(layer, pieces, units, buffer_bytes)};
    if (split.piece.fits(fabric.cluster) && split.whole().fits(fabric.whole())) splits.push_back(split);
  }
  return splits;
}

}  // namespace edgewise::dataflow
