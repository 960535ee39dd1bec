#pragma once

#include <algorithm>

namespace edgewise {

/// The numbers that a value's codes must cover.
struct Range {
  float low = 0;
  float high = 0;

  Range united(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }

  bool operator==(const Range&) const = default;
};

}  // namespace edgewise
