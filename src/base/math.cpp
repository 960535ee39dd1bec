#include "base/math.hpp"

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

float sigmoid(float x) { return 1 / (1 + exp(-x)); }

float tanh(float x) {
  const float magnitude = std::fabs(x);
  if (magnitude < kTanhSeriesLimit) return x * polynomial(kTanhSeries, x * x);
  const float decay = exp(-2 * magnitude);
  return std::copysign((1 - decay) / (1 + decay), x);
}

}  // namespace edgewise::math
