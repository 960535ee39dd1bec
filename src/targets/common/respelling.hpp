#pragma once

#include "rewrite/rule.hpp"

// Legalising rules that several targets can use.

namespace edgewise {

/// A composite operator becomes its parts, which have kernels and can be quantized.
Rule composite_rule();

/// Float16 and bfloat16 arithmetic happens in float32, with no rounding from one node to the next.
Rule widening_rule();

/// A ConvTranspose is a Conv, an interleaving of its channels and a crop, where that wastes little work.
Rule transposed_conv_rule();

/// An LSTM, a GRU or an RNN is one MatMul for the input of all steps, and a recurrence.
Rule recurrence_rule();

/// An input of unknown rank gets the only one that its convolution, pool or Gemm can take.
Rule implied_rank_rule();

}  // namespace edgewise
