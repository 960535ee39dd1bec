#pragma once

#include "rewrite/rule.hpp"

// Legalising rules that several targets can use.

namespace edgewise {

/// A composite operator becomes its parts, which have kernels and can be quantized.
Rule composite_rule();

/// Float16 and bfloat16 arithmetic happens in float32, with no rounding from one node to the next.
Rule widening_rule();

/// A plain 2-D ConvTranspose is a Conv, a DepthToSpace and a crop.
Rule transposed_conv_rule();

}  // namespace edgewise
