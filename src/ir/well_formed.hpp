#pragma once

#include "ir/graph.hpp"

// What can be said of a node that inference has not accepted. It passes over one with an untyped input and over a
// branch that is not taken, and in a body it leaves the outputs of one that it rejects untyped.

namespace edgewise {

/// Whether nothing at all is known of it. False for null, an input that is left out.
bool is_untyped(const Value* value);

/// Weaker: an empty optional, too, has no element type.
bool lacks_dtype(const Value* value);

/// Where the inputs and outputs of a node and of its bodies meet.
struct BodyAlignment {
  size_t in_node = 0;  // the node's first input that its bodies take too
  size_t in_body = 0;  // how many inputs of their own they have before that one, and how many results
};

BodyAlignment body_alignment(const Op& op);

/// Fails unless the node has the bodies that its operator takes, each with an input and a result for each of the
/// node's. It needs no types, so it holds of every node in a graph.
void check_bodies_fit(const Node& node);

}  // namespace edgewise
