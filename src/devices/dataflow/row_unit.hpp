#pragma once

#include "devices/dataflow/boxes.hpp"

namespace edgewise::dataflow {

/// What a row reads of one operand, dense, and less its zero point.
struct Tile {
  Box box;
  std::vector<int16_t> values;
};

/// The arithmetic of one layer, a row at a time. Its 64-bit sums wrap, which no compiled layer makes them do.
class RowUnit {
 public:
  RowUnit(const Code& code, const Instruction& layer);

  /// There is a tile for each of `layer.reads()`.
  void compute(const Box& box, std::span<const Tile> tiles, std::span<int16_t> row) const;

 private:
  using Cores = std::vector<int64_t>;

  void convolve(const Box& box, const Tile& tile, Cores& cores) const;
  void multiply(const Tile& first, const Tile& second, Cores& cores) const;
  void finish(const Cores& cores, std::span<const Tile> addends, std::span<int16_t> row) const;

  const Instruction& layer_;
  Tensor weights_;  // int16
  bool has_small_factors_;
};

}  // namespace edgewise::dataflow
