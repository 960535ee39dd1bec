#pragma once

#include <vector>

#include "ir/graph.hpp"

namespace edgewise {

/// The inputs, and then the results of each node in order. Those of bodies are not among them.
std::vector<Value*> computed_values(const Graph& graph);

/// Gives every computed value, in bodies too, a name that no other has. Names that are unique already stay.
void name_values(Graph& graph);

/// Lets each named value mean itself. Rewrites then carry that to whatever comes to stand for it.
void note_meanings(Graph& graph);

}  // namespace edgewise
