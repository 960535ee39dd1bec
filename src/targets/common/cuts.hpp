#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"

// The one way in which networks are cut into contexts: for the dataflow mapper, and for Hailo's limits.

namespace edgewise {

/// What each context that ends before item `end` costs, from the shortest up. Infinite or absent where it cannot be.
using ContextCosts = FunctionRef<const std::vector<double>&(int64_t end)>;

struct Cuts {
  std::vector<int64_t> ends;  // of each context
  double cost = 0;
};

/// The cheapest way to cover so many items with at most so many contexts, if there is any. Of equal ways it takes the
/// one whose later contexts are the fullest.
std::optional<Cuts> cheapest_cuts(int64_t items, ContextCosts costs,
                                  std::optional<int64_t> most_contexts = std::nullopt);

}  // namespace edgewise
