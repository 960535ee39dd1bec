#pragma once

#include <string>
#include <string_view>

#include "ir/graph.hpp"

// The text form of a graph, for reading and for tests:
//
//     graph(x: float32[N, 3, 8, 8]) {
//       w = float32[4, 3, 3, 3] random(-1, 1)          # seeded; also {1, 2, 3}, or {0.5} for every element
//       y = Conv(x, w) {pads = [1, 1, 1, 1]}           # attributes that differ from their defaults
//       z = Clip(y, _, float32[] {6})                  # _ leaves an input out; constants may stand in place
//       a, b = Split(z) {axis = 1}
//       r = If(bool[] {1}, a) graph(p) { return p } graph(q) { n = Neg(q)  return n }
//       return r, b
//     }
//
// Any name that is no plain word goes in double quotes. A node's source is the name of its first result.
// An output is named after its value, or as in `return r as logits`. A node without results has no `=`.

namespace edgewise {

/// Large constants are printed as `{...}`, which cannot be parsed.
std::string to_text(const Graph& graph);

/// Errors give the line.
Graph parse_graph(std::string_view text);

}  // namespace edgewise
