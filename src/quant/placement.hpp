#pragma once

#include <map>
#include <string>

#include "base/function_ref.hpp"
#include "ir/graph.hpp"
#include "quant/scheme.hpp"

namespace edgewise {

/// Whether a target can run a weighted node in integers.
using LayerFilter = FunctionRef<bool(const Node&)>;

/// The values to quantize, by name, each with the value whose observed range it takes.
using Placement = std::map<std::string, std::string>;

/// A value is quantized when it feeds an accepted layer with constant weights, directly or through nodes that only move
/// data. All else stays in float, which costs little: layers write floats as readily as codes. So outputs, residual
/// streams and normalisations keep their precision. Values must have unique names; see `name_values`.
Placement choose_placement(const Graph& graph, LayerFilter accepts);

/// Puts a Q/DQ pair behind each value of the plan. Fails on a name that is no float32 value of the graph.
void insert_qdq(Graph& graph, const Plan& plan, const Scheme& scheme);

}  // namespace edgewise
