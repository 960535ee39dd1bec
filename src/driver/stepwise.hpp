#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/graph.hpp"
#include "tensor/datum.hpp"

namespace edgewise {

/// Sees each tensor that a node computes, and answers with what its readers get.
using ResultFilter = std::function<Tensor(const Tensor& result)>;

/// Runs a graph as it stands, as the interpreter does, but gives each large node to the fast kernels. A node is lowered
/// alone, so nothing is simplified or fused, and only one node's weights are packed at a time. It fails on a loop that
/// seems not to end.
std::vector<Datum> run_stepwise(const Graph& graph, std::span<const Datum> inputs, const ResultFilter& filter = {});

}  // namespace edgewise
