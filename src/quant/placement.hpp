#pragma once

#include <map>
#include <string>

#include "base/function_ref.hpp"
#include "ir/graph.hpp"
#include "quant/plan.hpp"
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

/// Whether a node is a layer with constant weights, in float or in codes, that the target can run in integers.
bool is_quantizable(const Node& node, LayerFilter accepts);

/// How plans, flags and reports name a layer: by the user's node.
std::string layer_name(const Node& layer);

/// A part may be far smaller than the whole, and would be lost on the whole's grid.
bool selects_part(const Node& node);

/// Whether the value can be made as codes straight away. If not, its floats exist anyway, and float readers keep them.
bool is_made_as_codes(const Value& value);

/// Whether the node will pass codes from its inputs to its outputs.
bool moves_codes(const Node& node, const Placement& placement);

/// Puts a Q/DQ pair behind each value of the plan. A layer that is not accepted keeps reading floats. Fails on a name
/// that is no float32 value of the graph.
void insert_qdq(Graph& graph, const Plan& plan, const Scheme& scheme, LayerFilter accepts);

}  // namespace edgewise
