#include "tensor/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace edgewise {
namespace {

constexpr uint16_t kSignBit = 0x8000;

/// A 16-bit IEEE-style format.
struct Format {
  int fraction_bits;

  explicit Format(DType dtype) : fraction_bits(dtype == DType::kFloat16 ? 10 : 7) {}
  int top_exponent_field() const { return (1 << (15 - fraction_bits)) - 1; }
  int lowest_exponent() const { return 1 - top_exponent_field() / 2; }
  int infinity() const { return top_exponent_field() << fraction_bits; }
};

}  // namespace

int64_t round_and_saturate(double value, int64_t zero_point, IntegerRange range) {
  const double code = std::nearbyint(value) + static_cast<double>(zero_point);
  if (code >= static_cast<double>(range.highest)) return range.highest;
  return code > static_cast<double>(range.lowest) ? static_cast<int64_t>(code) : range.lowest;
}

uint16_t encode_small_float(double value, DType dtype) {
  const Format format(dtype);
  const int sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return sign | format.infinity() | 1 << (format.fraction_bits - 1);
  if (std::isinf(value)) return sign | format.infinity();
  if (value == 0) return sign;

  const int exponent = std::max(std::ilogb(value), format.lowest_exponent());
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), format.fraction_bits - exponent)));
  // The leading one of `steps` carries into the exponent field, which also covers subnormals and rounding upwards.
  const int magnitude = ((exponent - format.lowest_exponent()) << format.fraction_bits) + steps;
  return sign | std::min(magnitude, format.infinity());
}

float decode_small_float(uint16_t bits, DType dtype) {
  const Format format(dtype);
  const int leading_one = 1 << format.fraction_bits;
  const int fraction = bits & (leading_one - 1);
  const int exponent_field = (bits & ~kSignBit) >> format.fraction_bits;
  float magnitude = 0;
  if (exponent_field == format.top_exponent_field()) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  } else {
    const int steps = exponent_field == 0 ? fraction : leading_one + fraction;
    const int exponent = format.lowest_exponent() + std::max(exponent_field - 1, 0);
    magnitude = std::ldexp(static_cast<float>(steps), exponent - format.fraction_bits);
  }
  return (bits & kSignBit) != 0 ? -magnitude : magnitude;
}

}  // namespace edgewise
