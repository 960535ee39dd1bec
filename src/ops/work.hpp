#pragma once

#include "ops/inference.hpp"

namespace edgewise {

/// The operations of a node that may take far more of them than it has elements. Zero for any other, and where a size
/// is open.
int64_t count_work(const Op& op, InputFacts inputs, const Fact& first_output);

}  // namespace edgewise
