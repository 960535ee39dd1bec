#pragma once

#include "kernels/generic/vectors.hpp"

// Float16 to and from float32, by integer arithmetic that the compiler can vectorise.

namespace edgewise::kernels {

inline constexpr int kExtraFractionBits = 13;
inline constexpr uint32_t kFloatInfinity = 0x7f800000;
inline constexpr uint32_t kQuietNan = 0x00400000;
inline constexpr uint32_t kHalfInfinity = 0x7c00;
inline constexpr uint32_t kHalfSmallestNormal = 0x0400;
inline constexpr uint32_t kExtraExponentBias = (127 - 15) << 23;

template <class Isa>
void widen_halves(const std::byte* input, int64_t count, std::byte* output) {
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t half = load<uint16_t>(input + i * sizeof(uint16_t));
    const uint32_t magnitude = half & 0x7fff;
    const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F;
    uint32_t bits = (magnitude << kExtraFractionBits) + kExtraExponentBias;
    if (magnitude >= kHalfInfinity) bits |= kFloatInfinity;
    if (magnitude > kHalfInfinity) bits |= kQuietNan;  // as processors do
    if (magnitude < kHalfSmallestNormal) bits = load<uint32_t>(&subnormal);
    store(output + i * sizeof(float), bits | (half & 0x8000) << 16);
  }
}

template <class Isa>
void narrow_to_halves(const std::byte* input, int64_t count, std::byte* output) {
  constexpr uint32_t kOneHalf = 0x3f000000;
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = load<uint32_t>(input + i * sizeof(float));
    const uint32_t magnitude = bits & INT32_MAX;
    const uint32_t ties_to_even = 0xfff + ((magnitude >> kExtraFractionBits) & 1);
    uint32_t half = (magnitude - kExtraExponentBias + ties_to_even) >> kExtraFractionBits;
    if (half > kHalfInfinity) half = magnitude > kFloatInfinity ? kHalfInfinity | 0x200 : kHalfInfinity;
    // Floats near one half are as far apart as subnormal halves, so this addition does the rounding.
    const float shifted = load<float>(&magnitude) + 0.5F;
    const bool is_subnormal = magnitude < (kHalfSmallestNormal << kExtraFractionBits) + kExtraExponentBias;
    if (is_subnormal) half = load<uint32_t>(&shifted) - kOneHalf;
    store(output + i * sizeof(uint16_t), static_cast<uint16_t>(half | ((bits >> 16) & 0x8000)));
  }
}

}  // namespace edgewise::kernels
