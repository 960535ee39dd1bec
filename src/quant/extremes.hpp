#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "quant/range.hpp"

namespace edgewise {

/// The least and the greatest number, widened to hold zero. Fails on NaN and infinity.
Range range_of_numbers(std::span<const float> numbers);

/// The furthest few of the samples' own extremes. How far they lie apart tells how far a later sample may go.
class Extremes {
 public:
  void add(Range of_sample);

  Range seen() const { return {0 - lows_.front(), highs_.front()}; }

  /// With room for later samples: so many times the spread of the furthest, up to twice the range. An end that
  /// every sample reaches, as that of a Relu6 or of pixels, gets none.
  Range with_headroom(double spreads = 1) const;

  /// As if the furthest sample at either end had not come.
  Extremes without_furthest() const;

 private:
  using Furthest = std::array<float, 5>;  // distances from zero, the greatest first

  Furthest lows_ = {};
  Furthest highs_ = {};
  int64_t samples_ = 0;
};

}  // namespace edgewise
