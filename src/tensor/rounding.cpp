#include "tensor/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"

namespace edgewise {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Float8E8m0 is an exponent alone: it has no sign and no zero.
constexpr int kPowerBias = 127;
constexpr int kPowerNan = 255;

/// What a format spends on values that are not finite.
enum class Specials {
  kTopExponent,   // infinities and NaNs, as in IEEE 754
  kTopMagnitude,  // NaN
  kNegativeZero,  // NaN
  kNone,
};

/// A sign, an exponent and a fraction, with subnormals.
struct Format {
  int bits;
  int fraction_bits;
  int lowest_exponent;
  Specials specials;

  int sign_bit() const { return 1 << (bits - 1); }

  /// The bits of the largest finite number.
  int largest() const {
    if (specials == Specials::kTopExponent) return sign_bit() - (1 << fraction_bits) - 1;
    return sign_bit() - (specials == Specials::kTopMagnitude ? 2 : 1);
  }

  int nan(int sign) const {
    if (specials == Specials::kTopExponent) return sign | (largest() + 1) | 1 << (fraction_bits - 1);
    return specials == Specials::kTopMagnitude ? sign | (largest() + 1) : sign_bit();
  }

  int overflow(int sign) const {
    if (specials == Specials::kTopExponent) return sign | (largest() + 1);
    return specials == Specials::kNone ? sign | largest() : nan(sign);
  }

  int zero(int sign) const { return specials == Specials::kNegativeZero ? 0 : sign; }
};

Format format_of(DType dtype) {
  switch (dtype) {
    case DType::kFloat16:
      return {16, 10, -14, Specials::kTopExponent};
    case DType::kBfloat16:
      return {16, 7, -126, Specials::kTopExponent};
    case DType::kFloat8E4m3fn:
      return {8, 3, -6, Specials::kTopMagnitude};
    case DType::kFloat8E4m3fnuz:
      return {8, 3, -7, Specials::kNegativeZero};
    case DType::kFloat8E5m2:
      return {8, 2, -14, Specials::kTopExponent};
    case DType::kFloat8E5m2fnuz:
      return {8, 2, -15, Specials::kNegativeZero};
    case DType::kFloat4E2m1:
      return {4, 1, 0, Specials::kNone};
    default:
      fail_internal("{} is no small float type", name_of(dtype));
  }
}

/// Ties go up.
uint16_t encode_power_of_two(double value) {
  const double magnitude = std::fabs(value);
  if (!(magnitude >= std::ldexp(1.0, -kPowerBias) && magnitude <= std::ldexp(1.0, kPowerBias))) return kPowerNan;
  const int exponent = std::ilogb(magnitude);
  return kPowerBias + exponent + (std::ldexp(magnitude, -exponent) >= 1.5 ? 1 : 0);
}

}  // namespace

int64_t round_and_saturate(double value, int64_t zero_point, IntegerRange range) {
  const double code = std::nearbyint(value) + static_cast<double>(zero_point);
  if (code >= static_cast<double>(range.highest)) return range.highest;
  return code > static_cast<double>(range.lowest) ? static_cast<int64_t>(code) : range.lowest;
}

uint16_t encode_small_float(double value, DType dtype) {
  if (dtype == DType::kFloat8E8m0) return encode_power_of_two(value);
  const Format format = format_of(dtype);
  const int sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return format.nan(sign);
  if (std::isinf(value)) return format.overflow(sign);
  if (value == 0) return format.zero(sign);

  const int exponent = std::max(std::ilogb(value), format.lowest_exponent);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), format.fraction_bits - exponent)));
  // The leading one of `steps` carries into the exponent field, which also covers subnormals and rounding upwards.
  const int magnitude = ((exponent - format.lowest_exponent) << format.fraction_bits) + steps;
  if (magnitude > format.largest()) return format.overflow(sign);
  return magnitude == 0 ? format.zero(sign) : sign | magnitude;
}

float decode_small_float(uint16_t bits, DType dtype) {
  if (dtype == DType::kFloat8E8m0) return bits == kPowerNan ? kNan : std::ldexp(1.0F, bits - kPowerBias);
  const Format format = format_of(dtype);
  if (format.specials == Specials::kNegativeZero && bits == format.sign_bit()) return kNan;
  const int unsigned_bits = bits & (format.sign_bit() - 1);
  float magnitude = kNan;
  if (unsigned_bits <= format.largest()) {
    const int leading_one = 1 << format.fraction_bits;
    const int fraction = bits & (leading_one - 1);
    const int exponent_field = unsigned_bits >> format.fraction_bits;
    const int steps = exponent_field == 0 ? fraction : leading_one + fraction;
    const int exponent = format.lowest_exponent + std::max(exponent_field - 1, 0);
    magnitude = std::ldexp(static_cast<float>(steps), exponent - format.fraction_bits);
  } else if (format.specials == Specials::kTopExponent && unsigned_bits == format.largest() + 1) {
    magnitude = std::numeric_limits<float>::infinity();
  }
  return (bits & format.sign_bit()) != 0 ? -magnitude : magnitude;
}

double saturate_float8(double value, DType dtype) {
  if (!is_float(dtype) || bits_of(dtype) != 8 || std::isnan(value)) return value;
  if (dtype == DType::kFloat8E8m0) {
    return std::clamp(std::fabs(value), std::ldexp(1.0, -kPowerBias), std::ldexp(1.0, kPowerBias));
  }
  const double largest = decode_small_float(format_of(dtype).largest(), dtype);
  return std::clamp(value, -largest, largest);
}

}  // namespace edgewise
