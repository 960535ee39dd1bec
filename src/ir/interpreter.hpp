#pragma once

#include <span>
#include <vector>

#include "ir/graph.hpp"
#include "tensor/datum.hpp"

namespace edgewise {

/// Runs a graph the plain way, one `eval` after another. It is slow, and it is the oracle for rewrites and kernels.
std::vector<Datum> interpret(const Graph& graph, std::span<const Datum> inputs);

/// The same, for a graph of tensors.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace edgewise
