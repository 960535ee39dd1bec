#pragma once

#include "ops/inference.hpp"

namespace edgewise {

/// The compiler may spend this many operations on any node with constant inputs.
inline constexpr int64_t kAlwaysFoldedWork = int64_t{1} << 26;

/// The operations of a node that may take far more of them than it has elements. Zero for any other, and where a size
/// is open.
int64_t count_work(const Op& op, InputFacts inputs, const Fact& first_output);

/// For an operator's `work`, which is called only where the sizes of all inputs are known.
int64_t work_of_outputs(const Inference& node, int64_t reads_per_output);

}  // namespace edgewise
