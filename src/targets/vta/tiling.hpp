#pragma once

#include "devices/vta/timing.hpp"
#include "targets/vta/slots.hpp"

namespace edgewise::vta {

/// How a layer is cut to fit the buffers. A tile of results stays in the accumulators while the chunks of each term
/// pass through. Tiles and chunks at the ends may be smaller.
struct Tiling {
  struct Chunk {
    int64_t blocks;  // of input channels
    int64_t kernel_rows;
  };

  int64_t rows = 1;
  int64_t columns = 1;
  int64_t blocks = 1;

  /// Whether the tiles that share weights follow each other, or those that share inputs.
  bool keeps_weights = true;

  /// A product adds the bias in half the time that the ALU takes, but needs more to be loaded.
  bool multiplies_bias = false;

  std::vector<Chunk> chunks = {};  // by term
  Division inputs = {};
  Division weights = {};
  Division sums = {};

  /// How many chunks of weights are loaded ahead of the first inputs.
  int64_t early_weights = 0;

  double estimated_cycles = 0;
};

/// Those that fit, up to `most`, the most promising first by a rough count of cycles. The layer is `flattened`.
std::vector<Tiling> propose_tilings(const CostModel& costs, const Layer& layer, size_t most);

/// Whether there is any, each tensor fits a segment, and no window is longer than a transfer.
bool fits_device(const Config& config, const Layer& layer);

}  // namespace edgewise::vta
