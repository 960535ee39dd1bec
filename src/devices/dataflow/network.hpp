#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A network as the fabric sees it: what each layer costs, and which rows it waits for.

namespace edgewise::dataflow {

inline constexpr int64_t kHost = -1;

/// One input of a layer. Row r of the result reads `window` rows from `(r * stride - padding) / repeats` on. A stride
/// of zero with a window of all rows takes the input whole.
struct Edge {
  int64_t source = kHost;  // an earlier layer
  int64_t rows = 1;
  int64_t row_bytes = 1;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t repeats = 1;

  /// Both lie within the input, and never fall as `row` rises.
  int64_t first_row(int64_t row) const;
  int64_t end_row(int64_t row) const;

  int64_t frame_bytes() const { return rows * row_bytes; }
};

struct Layer {
  std::string name;  // the user's node
  std::vector<Edge> inputs;
  int64_t rows = 1;
  int64_t row_bytes = 1;
  int64_t channels = 1;      // pieces share these out
  int64_t channel_macs = 1;  // for one row of one channel, as products of 8 bits
  int64_t channel_weight_bytes = 0;

  /// Each channel reads only its own, so a piece buffers only its share of the inputs.
  bool is_channelwise = false;
  bool is_output = false;
};

/// Each layer comes after those that it reads.
using Network = std::vector<Layer>;

/// Some layers in a row.
struct Stretch {
  int64_t begin = 0;
  int64_t end = 0;

  bool contains(int64_t layer) const { return layer >= begin && layer < end; }
  auto operator<=>(const Stretch&) const = default;
};

}  // namespace edgewise::dataflow
