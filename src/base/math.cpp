#include "base/math.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

namespace edgewise::math {
namespace {

float polynomial(std::span<const float> coefficients, float x) {
  float sum = coefficients.front();
  for (const float coefficient : coefficients.subspan(1)) {
    sum = fused_multiply_add(sum, x, coefficient);
  }
  return sum;
}

float power_of_two(int32_t exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

/// 2^n, from n + kExponentBias.
float biased_power_of_two(float biased) { return std::bit_cast<float>(std::bit_cast<uint32_t>(biased) << 23); }

}  // namespace

float fused_multiply_add(float a, float b, float c) { return std::fma(a, b, c); }

float exp(float x) {
  if (std::isnan(x)) return x;
  if (x < kExpLowest) return 0;
  x = std::fmin(x, kExpHighest);
  const float twos = (x * kLog2E + kRoundingBias) - kRoundingBias;
  const float rest = fused_multiply_add(twos, -kLn2Low, fused_multiply_add(twos, -kLn2High, x));
  // In two steps, because 2^128 is no float although some of its multiples by exp(rest) are.
  const auto exponent = static_cast<int32_t>(twos);
  const int32_t half = exponent >> 1;
  return polynomial(kExpSeries, rest) * power_of_two(half) * power_of_two(exponent - half);
}

float erf(float x) {
  const float magnitude = std::fabs(x);
  if (magnitude < kErfSeriesLimit) return x * polynomial(kErfSeries, x * x);
  const float t = 1 / fused_multiply_add(magnitude, kErfScale, 1);
  return std::copysign(1 - t * polynomial(kErfTail, t) * exp(-(x * x)), x);
}

float sigmoid(float x) {
  const float bounded = std::clamp(x, -kExpHighest, -kShortExpLowest);
  const float biased = fused_multiply_add(bounded, -kLog2E, kExponentBias);
  const float fraction =
      fused_multiply_add(bounded, -kLog2ELow, fused_multiply_add(bounded, -kLog2E, kExponentBias - biased));
  return 1 / fused_multiply_add(polynomial(kTwoToFraction, fraction), biased_power_of_two(biased), 1);
}

float swish(float x, float alpha) {
  const float exponent = std::clamp(x * (alpha * -kLog2E), -127.0F, 128.0F);
  const float biased = exponent + kExponentBias;
  const float fraction = exponent + (kExponentBias - biased);
  const float even = fused_multiply_add(fraction, fraction, kRatioConstant);
  const float below = fused_multiply_add(fraction, -kRatioSlope, even);
  const float above = fused_multiply_add(fraction, kRatioSlope, even);
  return x * (below / fused_multiply_add(above, biased_power_of_two(biased), below));
}

float gelu(float x) {
  const float magnitude = std::min(std::fabs(x), kNormalTailLimit);
  const float exponent = polynomial(kLogNormalTail, magnitude);
  const float biased = exponent + kExponentBias;
  const float tail = polynomial(kTwoToFraction, exponent + (kExponentBias - biased)) * biased_power_of_two(biased);
  return fused_multiply_add(-magnitude, tail, x < 0 ? 0 : x);
}

float tanh(float x) {
  const float magnitude = std::fabs(x);
  if (magnitude < kTanhSeriesLimit) return x * polynomial(kTanhSeries, x * x);
  const float decay = exp(-2 * magnitude);
  return std::copysign((1 - decay) / (1 + decay), x);
}

}  // namespace edgewise::math
