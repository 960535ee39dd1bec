#pragma once

#include "ops/inference.hpp"

namespace edgewise::ops {

/// One element of a result from that of each input, or nothing where it is not provable.
using ElementRule = FunctionRef<std::optional<Dim>(std::span<const Dim> operands)>;

/// Follows tensors of sizes through an elementwise operator whose output type is already set. It gives that output its
/// `elements` if the first `input_count` inputs have theirs, `rule` answers for each, and none wraps around.
void propagate_elements(const Inference& node, size_t input_count, ElementRule rule);

}  // namespace edgewise::ops
