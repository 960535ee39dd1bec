#pragma once

#include "rewrite/rule.hpp"

// Legalising rules that several targets can use.

namespace edgewise {

/// Float16 and bfloat16 arithmetic happens in float32, with no rounding from one node to the next.
Rule widening_rule();

/// A ConvTranspose whose windows do not overlap is a 1x1 Conv and a DepthToSpace.
Rule transposed_conv_rule();

}  // namespace edgewise
