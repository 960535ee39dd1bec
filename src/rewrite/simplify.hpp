#pragma once

#include "rewrite/driver.hpp"

namespace edgewise {

/// Replaces what is known before the run by constants, and drops nodes that do nothing. Every pipeline includes these.
Rules cleanup_rules();

/// The cleanup rules, and all that turn a graph into the same function in fewer, standard operators.
Rules simplification_rules();

RewriteReport simplify(Graph& graph);

}  // namespace edgewise
