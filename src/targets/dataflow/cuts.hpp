#pragma once

#include <optional>

#include "devices/dataflow/network.hpp"

namespace edgewise::dataflow {

/// For each end from 1 up, what each context that ends there costs, from the shortest up. Infinite where it cannot be.
using ContextCosts = std::vector<std::vector<double>>;

struct Cuts {
  std::vector<Stretch> contexts;
  double cost = 0;
};

/// The cheapest way to cover all layers with at most so many contexts, if there is any.
std::optional<Cuts> cheapest_cuts(const ContextCosts& costs, std::optional<int64_t> most_contexts);

}  // namespace edgewise::dataflow
