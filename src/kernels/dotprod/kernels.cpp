// Arm's dot products of bytes: a Raspberry Pi 5, a Jetson Xavier or Orin.

#ifdef __aarch64__

#include <arm_neon.h>

#include "kernels/generic/dot.hpp"

namespace edgewise::kernels {
namespace {

struct Quads {
  static Sums add(Sums sums, Sums inputs, Sums weights) {
    return vreinterpretq_u32_s32(
        vdotq_s32(vreinterpretq_s32_u32(sums), vreinterpretq_s8_u32(inputs), vreinterpretq_s8_u32(weights)));
  }
};

KernelSet with_dot_products(KernelSet neon) {
  neon.name = "neon-dotprod";
  neon.dot_bytes = kDotOf<IntegerProducts<Quads, Product::kBytes>>;
  neon.bytes_per_cycle = 32;
  return neon;
}

}  // namespace

const KernelSet& neon_dotprod_kernels() {
  static const KernelSet kernels = with_dot_products(neon_kernels());
  return kernels;
}

}  // namespace edgewise::kernels

#endif
