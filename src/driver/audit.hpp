#pragma once

#include "driver/listener.hpp"
#include "engine/engine.hpp"
#include "quant/plan.hpp"
#include "targets/common/target.hpp"

// Nothing is silently slow: these tell the user what was left out of int8 or off the fast kernels.

namespace edgewise {

/// Names the weighted nodes of a graph in Q/DQ form that stay in float, grouped by the reason.
void report_float_layers(const Graph& graph, const Target& target, const FloatLayers& chosen, bool was_calibrated,
                         Listener& listener);

/// Plans an engine at its `opt` shapes, and names the steps that have no kernel.
void report_slow_steps(const Engine& engine, Listener& listener);

/// How many of the model's own MACs, `engine.macs.total`, its integer layers do, and how many its accelerator.
MacCounts divide_macs(const Engine& engine);

}  // namespace edgewise
