#pragma once

#include "ops/op.hpp"

// What a composite operator gets from its expansion, which is built here without a graph.

namespace edgewise {

/// An expansion that gives nothing, for want of a rank, leaves the ranks of the results unknown.
void infer_by_expansion(const Op& op, Inference& node);

void eval_by_expansion(const Op& op, Evaluation& node);
Dim macs_by_expansion(const Op& op, const Inference& node);

}  // namespace edgewise
