#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A network as the fabric sees it: what each layer costs, and which rows it waits for.

namespace edgewise::dataflow {

inline constexpr int64_t kHost = -1;

/// Some layers, rows or positions that follow each other.
struct Stretch {
  int64_t begin = 0;
  int64_t end = 0;

  bool contains(int64_t index) const { return index >= begin && index < end; }
  auto operator<=>(const Stretch&) const = default;
};

/// One input of a layer.
struct Edge {
  int64_t source = kHost;  // an earlier layer
  int64_t rows = 1;
  int64_t row_bytes = 1;

  /// For each row of the layer, the rows that its buffer must hold. Neither end ever falls.
  std::vector<Stretch> windows = {};

  int64_t first_row(int64_t row) const { return windows[row].begin; }
  int64_t end_row(int64_t row) const { return windows[row].end; }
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

  /// The host computes something before it, so it begins a context.
  bool follows_host = false;
};

/// Each layer comes after those that it reads.
using Network = std::vector<Layer>;

}  // namespace edgewise::dataflow
