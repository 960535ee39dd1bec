#pragma once

#include "targets/vta/nest.hpp"
#include "targets/vta/reach.hpp"

namespace edgewise::vta {

/// Results that are in the accumulators together, as [block][row][column].
struct Tile {
  int64_t group = 0;  // of B samples
  Interval blocks = {};
  Interval rows = {};
  Interval columns = {};

  int64_t pixels() const { return rows.size() * columns.size(); }
  int64_t size() const { return blocks.size() * pixels(); }
};

/// What a tile takes from some input blocks and kernel rows of one term. Its inputs lie as [block][row][column], and
/// its weights as [pair of blocks][row][column].
class Chunk {
 public:
  Chunk(const Config& config, const Term& term, const Tile& tile, Interval blocks, Interval kernel_rows);

  /// It meets only padding.
  bool is_blind() const { return down.taps.empty() || across.taps.empty(); }

  int64_t input_size() const { return blocks_.size() * input_pixels(); }
  int64_t weight_size() const { return std::ssize(pairs_) * taps_; }

  void pack_weights(int8_t* room) const;

  /// Its steps, where `first` tells the start of the tile, the inputs and the weights. An ALU has no weights.
  std::vector<Nest> nests(const Indices& first, bool has_weights) const;

  /// The steps that multiply each input by the weight of its block, into a copy of the inputs among the accumulators.
  Nest widening(const Indices& first) const;

  const Reach down;
  const Reach across;

 private:
  struct Pair {
    int64_t output;
    int64_t input;
  };

  /// Some pairs of blocks as micro-ops, and a loop that makes the others of them.
  struct Unrolling {
    std::vector<Indices> pairs;
    Loop loop;
  };

  int64_t input_pixels() const { return down.count * across.count; }
  std::vector<Unrolling> unrollings(int64_t weight_step) const;
  Nest nest_of(std::span<const Reach::Tap> columns, const Unrolling& unrolling, const Indices& first,
               bool has_weights) const;

  const Config& config_;
  const Term& term_;
  const Tile& tile_;
  Interval blocks_;
  Interval kernel_rows_;
  int64_t taps_;             // that have weights of their own
  std::vector<Pair> pairs_;  // of blocks that are connected, the outputs changing fastest
};

}  // namespace edgewise::vta
