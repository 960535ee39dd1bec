#ifdef __x86_64__

#include "kernels/avx512/tiles.hpp"

namespace edgewise::kernels {
namespace {

/// With intrinsics, GCC copies the sums from register to register in every step.
struct Instructions {
  template <Product kProduct>
  static WideSums add(WideSums sums, WideSums inputs, WideSums weights) {
    if constexpr (kProduct == Product::kFloats) asm("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    if constexpr (kProduct == Product::kShorts) asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    if constexpr (kProduct == Product::kBytes) asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }
};

}  // namespace

const KernelSet& avx512_vnni_kernels() {
  static const KernelSet kernels = with_avx512_vnni<Instructions>(avx2_kernels());
  return kernels;
}

}  // namespace edgewise::kernels

#endif
