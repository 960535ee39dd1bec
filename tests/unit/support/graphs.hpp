#pragma once

#include <string>
#include <string_view>

#include "ir/graph.hpp"

namespace edgewise::testing {

Graph graph_of(std::string_view inputs, std::string_view body);

/// "Conv Relu": the operators in order, with those of bodies.
std::string operators_of(const Graph& graph);

/// Interprets both on signed random input, with two values for the open sizes.
void expect_same_function(const Graph& before, const Graph& after, bool bit_exact);

}  // namespace edgewise::testing
