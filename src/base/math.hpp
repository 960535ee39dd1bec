#pragma once

#include <array>

// The C library's exp and erf differ between systems in the last bit, which is enough to move an int8 code. These are
// fixed sequences of IEEE operations instead. The kernels run the same sequences on vectors, from the same constants.

namespace edgewise::math {

/// a * b + c, rounded once, on any processor.
float fused_multiply_add(float a, float b, float c);

/// Within 2 units in the last place. Results below the smallest normal number are 0.
float exp(float x);

/// Within 3e-7.
float erf(float x);

/// Within 4 units in the last place, both.
float sigmoid(float x);
float tanh(float x);

/// x * sigmoid(alpha * x), within 6e-7 times the larger of 1 and x.
float swish(float x, float alpha);

/// x times the normal distribution's share below x, within 5e-7 times the larger of 1 and x.
float gelu(float x);

inline constexpr float kExpLowest = -87.33654F;  // ln of the smallest normal number
inline constexpr float kExpHighest = 88.8F;      // just past ln of the largest, so that the result overflows
inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kLn2High =
    0.693359375F;  // ln 2 in two parts, the first with few enough bits to multiply exactly
inline constexpr float kLn2Low = -2.12194440e-4F;

/// Adding and subtracting this rounds a small float to an integer, half to even.
inline constexpr float kRoundingBias = 12582912.0F;

/// exp(r) for |r| <= ln(2) / 2, highest power first: the Taylor series.
inline constexpr std::array<float, 8> kExpSeries = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                                    1.0F / 6,    1.0F / 2,   1.0F,       1.0F};

// The activations of whole layers take a shorter way: 2^t is 2^n times 2^f, with n the integer nearest to t.

/// Adding this rounds t, and leaves the exponent field of 2^n in the lowest bits. That is 0 at -127, and infinity at
/// 128.
inline constexpr float kExponentBias = kRoundingBias + 127;
inline constexpr float kLog2ELow = 1.92596299e-8F;  // what kLog2E lacks
inline constexpr float kShortExpLowest = -88.0F;

/// 2^f for |f| <= 1/2, fitted for the least largest relative error, which is 9e-8.
inline constexpr std::array<float, 6> kTwoToFraction = {0.00132647388F, 0.00967151668F, 0.0555073375F,
                                                        0.24022242F,    0.693146978F,   1.0F};

/// 2^f = (f^2 + a + b f) / (f^2 + a - b f) within 6e-7, where there is a division anyway.
inline constexpr float kRatioConstant = 25.0389859F;
inline constexpr float kRatioSlope = 8.67779731F;

/// log2 of the normal distribution's tail beyond x, fitted for the least error of Gelu. It reaches -127 at the limit.
inline constexpr float kNormalTailLimit = 13;
inline constexpr std::array<float, 7> kLogNormalTail = {
    2.41301376e-5F, -6.92806308e-4F, 7.83759959e-3F, -5.30510887e-2F, -0.459025932F, -1.15112492F, -1.0F};

/// erf(x) = 1 - t * P(t) * exp(-x^2), with t = 1 / (1 + kErfScale * x): Abramowitz and Stegun, formula 7.1.26.
inline constexpr float kErfScale = 0.3275911F;
inline constexpr std::array<float, 5> kErfTail = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                                                  0.254829592F};

/// Near zero the formulas for erf and tanh cancel, so x * S(x^2) takes over, with S the Taylor series.
inline constexpr float kErfSeriesLimit = 0.5F;
inline constexpr std::array<float, 6> kErfSeries = {-8.548327e-4F, 5.223978e-3F, -2.686617e-2F,
                                                    1.128379e-1F,  -0.37612639F, 1.12837917F};
inline constexpr float kTanhSeriesLimit = 0.3F;
inline constexpr std::array<float, 5> kTanhSeries = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F};

}  // namespace edgewise::math
