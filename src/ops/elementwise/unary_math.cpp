#include "ops/elementwise/unary_math.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace edgewise::ops {
namespace {

using Kind = Unary::Kind;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double gelu(double x, bool approximate) {
  if (approximate) return 0.5 * x * (1 + std::tanh(kGeluTanhScale * (x + kGeluTanhCubic * x * x * x)));
  return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
}

double shrink(double x, double lambd, double bias) {
  if (x < -lambd) return x + bias;
  return x > lambd ? x - bias : 0;
}

/// Rounds towards zero, without passing `x` through a double, which holds only 53 of its bits.
int64_t shrink_integer(const Unary& op, int64_t x, bool is_signed_type) {
  constexpr double kLargestShift = 0x1p62;
  const double rough = is_signed_type ? static_cast<double>(x) : static_cast<double>(static_cast<uint64_t>(x));
  const bool is_below = rough < -op.alpha;
  if ((!is_below && rough <= op.alpha) || std::isnan(op.beta)) return 0;
  const double shift = std::clamp<double>(is_below ? op.beta : -op.beta, -kLargestShift, kLargestShift);
  const auto whole_shift = static_cast<int64_t>(rough + shift < 0 ? std::ceil(shift) : std::floor(shift));
  return static_cast<int64_t>(static_cast<uint64_t>(x) + static_cast<uint64_t>(whole_shift));
}

}  // namespace

double apply_to_float(const Unary& op, double x) {
  switch (op.kind) {
    case Kind::kAbs:
      return std::abs(x);
    case Kind::kAcos:
      return std::acos(x);
    case Kind::kAcosh:
      return std::acosh(x);
    case Kind::kAsin:
      return std::asin(x);
    case Kind::kAsinh:
      return std::asinh(x);
    case Kind::kAtan:
      return std::atan(x);
    case Kind::kAtanh:
      return std::atanh(x);
    case Kind::kCeil:
      return std::ceil(x);
    case Kind::kCelu:
      return x < 0 ? op.alpha * std::expm1(x / op.alpha) : x;
    case Kind::kCos:
      return std::cos(x);
    case Kind::kCosh:
      return std::cosh(x);
    case Kind::kElu:
      return x < 0 ? op.alpha * std::expm1(x) : x;
    case Kind::kErf:
      return std::erf(x);
    case Kind::kExp:
      return std::exp(x);
    case Kind::kFloor:
      return std::floor(x);
    case Kind::kGelu:
      return gelu(x, op.approximate);
    case Kind::kHardSigmoid:
      return std::clamp(op.alpha * x + op.beta, 0.0, 1.0);
    case Kind::kHardSwish:
      return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Kind::kIsInf:
      return std::isinf(x) && (x < 0 ? op.detect_negative : op.detect_positive);
    case Kind::kIsNaN:
      return std::isnan(x);
    case Kind::kLeakyRelu:
      return x < 0 ? op.alpha * x : x;
    case Kind::kLog:
      return std::log(x);
    case Kind::kMish:
      return x * std::tanh(softplus(x));
    case Kind::kNeg:
      return -x;
    case Kind::kReciprocal:
      return 1 / x;
    case Kind::kRelu:
      return x < 0 ? 0 : x;
    case Kind::kRound:
      return std::nearbyint(x);
    case Kind::kSelu:
      return op.beta * (x < 0 ? op.alpha * std::expm1(x) : x);
    case Kind::kShrink:
      return shrink(x, op.alpha, op.beta);
    case Kind::kSigmoid:
      return sigmoid(x);
    case Kind::kSign:
      return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case Kind::kSin:
      return std::sin(x);
    case Kind::kSinh:
      return std::sinh(x);
    case Kind::kSoftplus:
      return softplus(x);
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kSqrt:
      return std::sqrt(x);
    case Kind::kSwish:
      return x * sigmoid(op.alpha * x);
    case Kind::kTan:
      return std::tan(x);
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kThresholdedRelu:
      return x > op.alpha ? x : 0;
    case Kind::kBitwiseNot:
    case Kind::kNot:
      break;
  }
  fail_internal("{} ran on floats", op.name());
}

int64_t apply_to_integer(const Unary& op, int64_t x, bool is_signed_type) {
  const bool negative = is_signed_type && x < 0;
  const auto negated = static_cast<int64_t>(0 - static_cast<uint64_t>(x));
  switch (op.kind) {
    case Kind::kAbs:
      return negative ? negated : x;
    case Kind::kBitwiseNot:
      return ~x;
    case Kind::kNeg:
      return negated;
    case Kind::kNot:
      return x == 0 ? 1 : 0;
    case Kind::kRelu:
      return negative ? 0 : x;
    case Kind::kShrink:
      return shrink_integer(op, x, is_signed_type);
    case Kind::kSign:
      return negative ? -1 : static_cast<int64_t>(x != 0);
    default:
      fail_internal("{} ran on integers", op.name());
  }
}

}  // namespace edgewise::ops
