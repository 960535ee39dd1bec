#pragma once

#include <array>
#include <vector>

#include "tensor/extents.hpp"

namespace edgewise::runtime {

/// Loops over some extents that walk through two or three arrays at once, each by its own strides.
class LoopNest {
 public:
  using Offsets = std::array<int64_t, 3>;

  struct Loop {
    int64_t count = 1;
    Offsets strides = {};
  };

  /// Drops unit axes, and merges neighbours that all arrays walk as one.
  LoopNest(const Extents& extents, const Extents& first_strides, const Extents& second_strides,
           const Extents& third_strides = {});

  /// These give a loop of one round when none is left.
  Loop innermost() const { return loops_.empty() ? Loop{} : loops_.back(); }
  Loop take_innermost();

  int64_t rounds() const;

  /// Where the arrays stand in a round.
  Offsets offsets(int64_t round) const;

 private:
  std::vector<Loop> loops_;
};

}  // namespace edgewise::runtime
