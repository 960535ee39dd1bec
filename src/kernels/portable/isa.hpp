#pragma once

#include "base/math.hpp"
#include "kernels/generic/block.hpp"

namespace edgewise::kernels {
namespace {  // NOLINT(cert-dcl59-cpp): each file that includes it has vectors of its own width

/// Plain C++. The compiler vectorises what the baseline of its target allows.
struct Portable {
#ifndef __FP_FAST_FMAF
  // Without the instruction each lane is a library call, and inlining those would only slow the build.
  [[gnu::noinline]]
#endif
  static Floats
  fma(Floats a, Floats b, Floats c) {
    for (int lane = 0; lane < kWidth; ++lane) {
      c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    }
    return c;
  }

  static Floats at_least(Floats x, Floats low) { return x < low ? low : x; }
  static Floats at_most(Floats x, Floats high) { return x > high ? high : x; }

  static Floats sqrt(Floats x) {
    for (int lane = 0; lane < kWidth; ++lane) {
      x[lane] = __builtin_sqrtf(x[lane]);
    }
    return x;
  }

  static Ints widen_to_ints(const std::byte* bytes) {
    using FewBytes = uint8_t __attribute__((vector_size(kWidth)));
    return __builtin_convertvector(load<FewBytes>(bytes), Ints);
  }

  static Shorts widen_to_shorts(const std::byte* bytes) {
    using FewBytes = uint8_t __attribute__((vector_size(2 * kWidth)));
    return __builtin_convertvector(load<FewBytes>(bytes), Shorts);
  }

  static Shorts widen_signed(const std::byte* bytes) {
    using FewBytes = int8_t __attribute__((vector_size(2 * kWidth)));
    return __builtin_convertvector(load<FewBytes>(bytes), Shorts);
  }

  [[gnu::noinline]] static Bytes round_to_bytes(const Block<Portable>& block, int32_t addend) {
    float values[sizeof(Bytes)];
    uint8_t codes[sizeof(Bytes)];
    block.write(values);
    const auto lowest = static_cast<float>(-addend);
    for (size_t lane = 0; lane < sizeof(Bytes); ++lane) {
      const float number = values[lane] > lowest ? values[lane] : lowest;
      const float rounded = (number + math::kRoundingBias) - math::kRoundingBias;
      codes[lane] = static_cast<uint8_t>(static_cast<int32_t>(rounded) + addend);
    }
    return load<Bytes>(codes);
  }

  static Bytes saturate_to_bytes(const Block<Portable>& block, int32_t addend) {
    return round_to_bytes(block.at_most(static_cast<float>(255 - addend)), addend);
  }
};

}  // namespace
}  // namespace edgewise::kernels
