#include "kernels/generic/instantiate.hpp"

namespace edgewise::kernels {
namespace {

/// Plain C++, lane by lane. The compiler vectorises what the baseline of its target allows.
struct Portable {
#ifndef __FP_FAST_FMAF
  // Without the instruction each lane is a library call, and inlining those would only slow the build.
  [[gnu::noinline]]
#endif
  static Floats
  fma(Floats a, Floats b, Floats c) {
    for (int lane = 0; lane < kLanes; ++lane) {
      c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    }
    return c;
  }

  template <class Function>
  static Floats map(Floats a, Floats b, const Function& function) {
    float left[kLanes];
    float right[kLanes];
    store(left, a);
    store(right, b);
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) {
      left[lane] = function(left[lane], right[lane]);
    }
    return load<Floats>(left);
  }

  static Floats at_least(Floats x, Floats low) {
    return map(x, low, [](float value, float bound) { return value < bound ? bound : value; });
  }

  static Floats at_most(Floats x, Floats high) {
    return map(x, high, [](float value, float bound) { return value > bound ? bound : value; });
  }

  static Floats sqrt(Floats x) {
    return map(x, x, [](float value, float /*unused*/) { return __builtin_sqrtf(value); });
  }

  static Sums add_pair_products(Sums sums, Sums a, Sums b) {
    const auto high_half = [](Sums pairs) { return reinterpret_cast<Sums>(reinterpret_cast<Ints>(pairs) >> 16); };
    return sums + high_half(a << 16) * high_half(b << 16) + high_half(a) * high_half(b);
  }

  static Ints widen(HalfBytes bytes) { return __builtin_convertvector(bytes, Ints); }
  static Shorts widen(Bytes bytes) { return __builtin_convertvector(bytes, Shorts); }

  static Bytes round_to_bytes(Floats first, Floats second, int32_t addend) {
    float values[kByteLanes];
    uint8_t codes[kByteLanes];
    store(values, first);
    store(values + kLanes, second);
    const auto lowest = static_cast<float>(-addend);
#pragma GCC unroll 1
    for (int lane = 0; lane < kByteLanes; ++lane) {
      const float number = values[lane] > lowest ? values[lane] : lowest;
      const float rounded = (number + math::kRoundingBias) - math::kRoundingBias;
      codes[lane] = static_cast<uint8_t>(static_cast<int32_t>(rounded) + addend);
    }
    return load<Bytes>(codes);
  }
};

constexpr KernelSet kKernels = instantiate<Portable>("portable");

}  // namespace

const KernelSet& portable_kernels() { return kKernels; }

}  // namespace edgewise::kernels
