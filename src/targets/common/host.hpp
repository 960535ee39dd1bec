#pragma once

#include "targets/common/target.hpp"

// The processor's part of an engine: all of it, or what an accelerator leaves.

namespace edgewise {

std::span<const Constraint> host_constraints();
Rules host_legalizing_rules();

/// The first stage of lowering. An accelerator takes its layers after it.
void move_data_as_codes(Graph& graph);

/// The others, which make fused, channels-last layers of the rest.
void lower_to_layers(Graph& graph);

/// For the processor alone, whose attention is one step.
void fuse_attention(Graph& graph);

/// `lower_to_layers`, and then `fuse_attention`.
void lower_for_host(Graph& graph);

}  // namespace edgewise
