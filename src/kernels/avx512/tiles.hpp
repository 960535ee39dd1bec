#pragma once

#include "kernels/generic/dot.hpp"

namespace edgewise::kernels {

/// A whole step of a panel.
using WideSums = uint32_t __attribute__((vector_size(kPanelStepBytes)));

/// `Instructions::add<product>(sums, inputs, weights)` adds the products that share a lane, of floats too.
template <class Instructions, Product kProduct>
struct WideProducts : PlainProducts<WideSums> {
  static constexpr int kMostVectors = 4;
  static constexpr bool kHasStarts = kProduct == Product::kBytes;

  static WideSums start(WideSums numbers) { return numbers; }
  static WideSums add(WideSums sum, WideSums inputs, WideSums weights) {
    return Instructions::template add<kProduct>(sum, inputs, weights);
  }
  static WideSums result(WideSums sum) { return sum; }
};

/// The other kernels wait for memory rather than for arithmetic, so they stay those of `narrow`.
template <class Instructions>
static KernelSet with_avx512_vnni(KernelSet narrow) {
  narrow.name = "avx512-vnni";
  narrow.dot_floats = kDotOf<WideProducts<Instructions, Product::kFloats>>;
  narrow.dot_shorts = kDotOf<WideProducts<Instructions, Product::kShorts>>;
  narrow.dot_bytes = kDotOf<WideProducts<Instructions, Product::kBytes>>;
  narrow.byte_products = ByteProducts::kUnsigned;
  narrow.floats_per_cycle = 28;
  narrow.shorts_per_cycle = 56;
  narrow.bytes_per_cycle = 112;
  return narrow;
}

}  // namespace edgewise::kernels
