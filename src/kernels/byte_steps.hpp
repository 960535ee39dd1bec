#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "kernels/packing.hpp"

// Weights as the steps of a panel of bytes. Loading an engine spends most of its time on these, so the loops over them
// are such as a compiler vectorises.

namespace edgewise::kernels {

/// The columns of one panel.
struct PanelColumns {
  int64_t first;
  int64_t count;
};

template <class Visit>
void for_each_panel(const PanelLayout& layout, const Visit& visit) {
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += kPanelWidth) {
      visit(PanelColumns{group * layout.columns + column, std::min(kPanelWidth, layout.columns - column)});
    }
  }
}

/// A number for each pair of weights in a step, two for each column. They are the 16-bit lanes of DotJob.
inline constexpr size_t kPairsPerStep = 2 * kPanelWidth;

template <class Number>
using ByPair = std::array<Number, kPairsPerStep>;

using ByteStep = ByPair<int16_t>;

inline int16_t first_of(int16_t pair) { return static_cast<int16_t>(static_cast<int16_t>(pair << 8) >> 8); }
inline int16_t second_of(int16_t pair) { return static_cast<int16_t>(pair >> 8); }

/// Gives the weights less their zero points, filled up with zeros.
class ByteStepReader {
 public:
  ByteStepReader(const WeightView& weights, const PanelLayout& layout);

  /// They last until the next call.
  std::span<const ByteStep> read(PanelColumns columns, int64_t run);

  /// Whether all that were read so far fit int8.
  bool fit_bytes() const { return fit_bytes_; }

 private:
  void subtract_zero_points(PanelColumns columns);

  WeightView weights_;
  int64_t run_stride_;
  std::vector<int64_t> offsets_;  // of the items of a run
  std::vector<ByteStep> steps_;
  bool fit_bytes_ = true;
};

}  // namespace edgewise::kernels
