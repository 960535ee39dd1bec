#pragma once

#include "kernels/generic/depthwise.hpp"

namespace edgewise::kernels {

/// `Pairs` and `Quads` are vpdpwssd and vpdpbusd, as the instructions of IntegerProducts.
template <class Pairs, class Quads>
static KernelSet with_avx_vnni(KernelSet avx2) {
  avx2.name = "avx-vnni";
  avx2.dot_shorts = kDotOf<IntegerProducts<Pairs, Product::kShorts>>;
  avx2.dot_bytes = kDotOf<IntegerProducts<Quads, Product::kBytes>>;
  avx2.depthwise_pairs = depthwise<PairedTaps<IntegerProducts<Pairs, Product::kShorts>>>;
  avx2.byte_products = ByteProducts::kUnsigned;
  avx2.shorts_per_cycle = 32;
  avx2.bytes_per_cycle = 64;
  return avx2;
}

}  // namespace edgewise::kernels
