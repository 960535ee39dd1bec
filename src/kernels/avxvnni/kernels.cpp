#ifdef __x86_64__

#include "kernels/avxvnni/tiles.hpp"

namespace edgewise::kernels {
namespace {

// Without the prefix, the assembler picks the encodings of AVX-512.

struct Pairs {
  static Sums add(Sums sums, Sums inputs, Sums weights) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
    return sums;
  }
};

struct Quads {
  static Sums add(Sums sums, Sums inputs, Sums weights) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
    return sums;
  }
};

}  // namespace

const KernelSet& avx_vnni_kernels() {
  static const KernelSet kernels = with_avx_vnni<Pairs, Quads>(avx2_kernels());
  return kernels;
}

}  // namespace edgewise::kernels

#endif
