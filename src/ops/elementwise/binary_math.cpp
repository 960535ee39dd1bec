#include "ops/elementwise/binary_math.hpp"

#include <cmath>
#include <limits>

#include "base/error.hpp"

namespace edgewise::ops {
namespace {

using Kind = Binary::Kind;

int64_t wrapping_multiply(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// Rounds towards zero.
int64_t divide(int64_t a, int64_t b, bool is_unsigned) {
  if (b == 0) fail("an integer is divided by zero");
  if (is_unsigned) return static_cast<int64_t>(static_cast<uint64_t>(a) / static_cast<uint64_t>(b));
  return b == -1 ? wrapping_multiply(a, -1) : a / b;
}

int64_t modulo(int64_t a, int64_t b, bool is_unsigned, bool sign_of_dividend) {
  const uint64_t whole = wrapping_multiply(divide(a, b, is_unsigned), b);
  const auto rest = static_cast<int64_t>(static_cast<uint64_t>(a) - whole);
  if (is_unsigned || sign_of_dividend || rest == 0) return rest;
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

int64_t power(int64_t base, int64_t exponent, bool is_unsigned) {
  // A negative exponent is a power of the reciprocal, which is 0 for any base but 1 and -1.
  if (exponent < 0 && !is_unsigned) base = divide(1, base, false);
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = wrapping_multiply(result, base);
    base = wrapping_multiply(base, base);
  }
  return result;
}

uint64_t shifted(uint64_t bits, uint64_t places, Binary::Direction direction) {
  if (places >= std::numeric_limits<uint64_t>::digits) return 0;
  return direction == Binary::Direction::kLeft ? bits << places : bits >> places;
}

std::optional<Dim> provably_less(const Dim& a, const Dim& b) {
  if ((b - a - 1).is_non_negative()) return Dim(1);
  if ((a - b).is_non_negative()) return Dim(0);
  return std::nullopt;
}

}  // namespace

double combine_floats(const Binary& op, double a, double b) {
  switch (op.kind) {
    case Kind::kAdd:
    case Kind::kMean:
    case Kind::kSum:
      return a + b;
    case Kind::kDiv:
      return a / b;
    case Kind::kEqual:
      return a == b;
    case Kind::kGreater:
      return a > b;
    case Kind::kGreaterOrEqual:
      return a >= b;
    case Kind::kLess:
      return a < b;
    case Kind::kLessOrEqual:
      return a <= b;
    case Kind::kMax:
      return a < b || std::isnan(b) ? b : a;
    case Kind::kMin:
      return b < a || std::isnan(b) ? b : a;
    case Kind::kMod:
      return std::fmod(a, b);
    case Kind::kMul:
      return a * b;
    case Kind::kPow:
      return std::pow(a, b);
    case Kind::kPRelu:
      return a < 0 ? a * b : a;
    case Kind::kSub:
      return a - b;
    default:
      fail_internal("{} ran on floats", op.name());
  }
}

int64_t combine_integers(const Binary& op, int64_t a, int64_t b, bool is_unsigned) {
  const auto a_bits = static_cast<uint64_t>(a);
  const auto b_bits = static_cast<uint64_t>(b);
  const bool less = is_unsigned ? a_bits < b_bits : a < b;
  switch (op.kind) {
    case Kind::kAdd:
      return static_cast<int64_t>(a_bits + b_bits);
    case Kind::kAnd:
    case Kind::kBitwiseAnd:
      return a & b;
    case Kind::kBitShift:
      return static_cast<int64_t>(shifted(a_bits, b_bits, op.direction));
    case Kind::kDiv:
      return divide(a, b, is_unsigned);
    case Kind::kEqual:
      return a == b;
    case Kind::kGreater:
      return !less && a != b;
    case Kind::kGreaterOrEqual:
      return !less;
    case Kind::kLess:
      return less;
    case Kind::kLessOrEqual:
      return less || a == b;
    case Kind::kMax:
      return less ? b : a;
    case Kind::kMin:
      return less ? a : b;
    case Kind::kMod:
      return modulo(a, b, is_unsigned, op.fmod);
    case Kind::kMul:
      return wrapping_multiply(a, b);
    case Kind::kBitwiseOr:
    case Kind::kOr:
      return a | b;
    case Kind::kPow:
      return power(a, b, is_unsigned);
    case Kind::kPRelu:
      return a < 0 && !is_unsigned ? wrapping_multiply(a, b) : a;
    case Kind::kSub:
      return static_cast<int64_t>(a_bits - b_bits);
    case Kind::kBitwiseXor:
    case Kind::kXor:
      return a ^ b;
    default:
      fail_internal("{} ran on integers", op.name());
  }
}

std::optional<Dim> combine_sizes(const Binary& op, const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return combine_integers(op, a.value(), b.value(), false);
  // Sizes divide by rounding down and integers by rounding towards zero, so only then do they agree.
  const bool rounds_down = a.is_non_negative() && b.is_non_negative();
  switch (op.kind) {
    case Kind::kAdd:
      return a + b;
    case Kind::kDiv:
      return rounds_down ? std::optional(floor_div(a, b)) : std::nullopt;
    case Kind::kEqual:
      return a == b || differs(a, b) ? std::optional(Dim(a == b ? 1 : 0)) : std::nullopt;
    case Kind::kGreater:
      return provably_less(b, a);
    case Kind::kGreaterOrEqual:
      return provably_less(b, a + 1);
    case Kind::kLess:
      return provably_less(a, b);
    case Kind::kLessOrEqual:
      return provably_less(a, b + 1);
    case Kind::kMax:
      return max(a, b);
    case Kind::kMin:
      return min(a, b);
    case Kind::kMod:
      if (!rounds_down && (op.fmod || !b.is_non_negative())) return std::nullopt;
      return a - floor_div(a, b) * b;
    case Kind::kMul:
      return a * b;
    case Kind::kSub:
      return a - b;
    default:
      return std::nullopt;
  }
}

}  // namespace edgewise::ops
