// What every 64-bit Arm processor has: a Raspberry Pi 3 or 4, a Jetson Nano.

#ifdef __aarch64__

#include <arm_neon.h>

#include "kernels/generic/instantiate.hpp"

namespace edgewise::kernels {
namespace {

struct Neon {
  static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

  // fmax and fmin would not keep the sign of a zero.
  static Floats at_least(Floats x, Floats low) { return x < low ? low : x; }
  static Floats at_most(Floats x, Floats high) { return x > high ? high : x; }

  static Floats sqrt(Floats x) { return vsqrtq_f32(x); }

  static Ints widen_to_ints(const std::byte* bytes) {
    const uint8x8_t four = vreinterpret_u8_u32(vdup_n_u32(load<uint32_t>(bytes)));
    return reinterpret_cast<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(four))));
  }

  static Shorts widen_to_shorts(const std::byte* bytes) {
    return reinterpret_cast<Shorts>(vmovl_u8(load<uint8x8_t>(bytes)));
  }

  static Shorts widen_signed(const std::byte* bytes) { return vmovl_s8(load<int8x8_t>(bytes)); }

  // NaN would convert to 0, and so give the zero point.
  static Bytes round_to_bytes(const Block<Neon>& block, int32_t addend) {
    const Floats lowest = splat(static_cast<float>(-addend));
    return saturate_to_bytes(block.map([=](Floats x) -> Floats { return vmaxnmq_f32(x, lowest); }), addend);
  }

  static Bytes saturate_to_bytes(const Block<Neon>& block, int32_t addend) {
    const auto codes = [offset = vdupq_n_s16(static_cast<int16_t>(addend))](Floats first, Floats second) {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(first)), vcvtnq_s32_f32(second)), offset);
    };
    return vqmovun_high_s16(vqmovun_s16(codes(block.a, block.b)), codes(block.c, block.d));
  }
};

/// No instruction adds up all the products of a step, so each column has two sums until the end.
struct SplitProducts : PlainProducts<Sums> {
  struct Sum {
    int32x4_t low;
    int32x4_t high;
  };

  static constexpr int kMostRows = kTileRows / 2;

  static Sum start(Sums numbers) {
    return {vzip1q_s32(vreinterpretq_s32_u32(numbers), Ints{}), vzip2q_s32(vreinterpretq_s32_u32(numbers), Ints{})};
  }

  static Ints result(Sum sum) { return vpaddq_s32(sum.low, sum.high); }
};

struct ShortProducts : SplitProducts {
  static Sum add(Sum sum, Sums inputs, Sums weights) {
    const int16x8_t a = vreinterpretq_s16_u32(inputs);
    const int16x8_t b = vreinterpretq_s16_u32(weights);
    return {vmlal_s16(sum.low, vget_low_s16(a), vget_low_s16(b)), vmlal_high_s16(sum.high, a, b)};
  }
};

struct SignedByteProducts : SplitProducts {
  static constexpr bool kHasStarts = true;

  static Sum add(Sum sum, Sums inputs, Sums weights) {
    const int8x16_t a = vreinterpretq_s8_u32(inputs);
    const int8x16_t b = vreinterpretq_s8_u32(weights);
    return {vpadalq_s16(sum.low, vmull_s8(vget_low_s8(a), vget_low_s8(b))), vpadalq_s16(sum.high, vmull_high_s8(a, b))};
  }
};

constexpr KernelSet kKernels = [] {
  KernelSet kernels = instantiate<Neon, ShortProducts>("neon");
  kernels.byte_products = ByteProducts::kSigned;
  kernels.bytes_per_cycle = 8;
  kernels.dot_bytes = kDotOf<SignedByteProducts>;
  return kernels;
}();

}  // namespace

const KernelSet& neon_kernels() { return kKernels; }

}  // namespace edgewise::kernels

#endif
