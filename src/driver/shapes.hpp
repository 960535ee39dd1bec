#pragma once

#include <map>
#include <string>

#include "engine/engine.hpp"
#include "ir/graph.hpp"

namespace edgewise {

/// By input name. An empty name stands for the only input.
using NamedExtents = std::map<std::string, Extents>;

/// What --shape, --min-shape, --opt-shape and --max-shape say.
struct ShapeOptions {
  NamedExtents fixed;
  NamedExtents min;
  NamedExtents opt;
  NamedExtents max;
};

/// Fixes every open size that the options pin down, in all inputs that share its symbol, and returns the range of each
/// input that stays open. A size that the options do not mention is unlimited, with a modest `opt`.
std::map<std::string, ShapeRange> apply_shapes(Graph& graph, const ShapeOptions& options);

/// Whether the model or the user gave the axis a size or a limit, so that its `opt` is no guess.
bool is_chosen(const ShapeRange& range, size_t axis);

/// Whether that is so for any axis that stays open.
bool has_limits(const ShapeRange& range);

/// The types of `inputs` with their open sizes at `opt`.
std::vector<Type> types_at_opt(const std::vector<Port>& inputs, const std::map<std::string, ShapeRange>& ranges);

using SymbolSizes = std::map<std::string, Dim>;

/// What the open sizes of `ports` are in inputs of these types.
SymbolSizes bind_symbols(const std::vector<Port>& ports, const std::vector<Type>& inputs);

/// Zero where the count depends on data, or on sizes that do not fit each other.
int64_t count_at(const Dim& count, const SymbolSizes& sizes);

/// The multiply-accumulates of a graph whose open sizes are these.
int64_t count_macs_at(const Graph& graph, const SymbolSizes& sizes);

/// The multiply-accumulates of one run with inputs of these types. Of an If, the heavier branch counts.
int64_t count_graph_macs(const Graph& graph, const std::vector<Type>& inputs);

/// Those of each weighted node, by the name of the user's node.
std::map<std::string, int64_t> count_layer_macs(const Graph& graph, const std::vector<Type>& inputs);

/// The total without copying the graph. It misses layers whose sizes are no expressions of the inputs' sizes.
int64_t estimate_graph_macs(const Graph& graph, const std::vector<Type>& inputs);

}  // namespace edgewise
