#pragma once

#include "base/math.hpp"
#include "kernels/generic/vectors.hpp"

// The functions of base/math.hpp and base/activation.hpp on vectors, operation for operation.

namespace edgewise::kernels {

static inline Floats magnitude_of(Floats x) { return reinterpret_cast<Floats>(reinterpret_cast<Ints>(x) & INT32_MAX); }

static inline Floats with_sign_of(Floats magnitude, Floats x) {
  const Ints sign = reinterpret_cast<Ints>(x) & INT32_MIN;
  return reinterpret_cast<Floats>(reinterpret_cast<Ints>(magnitude_of(magnitude)) | sign);
}

static inline Floats power_of_two(Ints exponent) { return reinterpret_cast<Floats>(((exponent + 127) & 0xff) << 23); }

template <class Isa, size_t kCount>
inline Floats polynomial(const std::array<float, kCount>& coefficients, Floats x) {
  Floats sum = splat(coefficients[0]);
  for (size_t i = 1; i < kCount; ++i) {
    sum = Isa::fma(sum, x, splat(coefficients[i]));
  }
  return sum;
}

template <class Isa>
inline Floats clamp(Floats x, float low, float high) {
  return Isa::at_most(Isa::at_least(x, splat(low)), splat(high));
}

template <class Isa>
inline Floats exp(Floats x) {
  const Floats bounded = clamp<Isa>(x, math::kExpLowest, math::kExpHighest);
  const Floats biased = bounded * math::kLog2E + math::kRoundingBias;
  const Floats twos = biased - math::kRoundingBias;
  const Floats rest = Isa::fma(twos, splat(-math::kLn2Low), Isa::fma(twos, splat(-math::kLn2High), bounded));
  const Ints exponent =
      (reinterpret_cast<Ints>(biased) & INT32_MAX) - reinterpret_cast<Ints>(splat(math::kRoundingBias));
  const Ints half = exponent >> 1;
  const Floats result = polynomial<Isa>(math::kExpSeries, rest) * power_of_two(half) * power_of_two(exponent - half);
  return x < math::kExpLowest ? Floats{} : result;
}

template <class Isa>
inline Floats erf(Floats x) {
  const Floats magnitude = magnitude_of(x);
  const Floats t = 1 / Isa::fma(magnitude, splat(math::kErfScale), splat(1.0F));
  const Floats far = with_sign_of(1 - t * polynomial<Isa>(math::kErfTail, t) * exp<Isa>(-(x * x)), x);
  return magnitude < math::kErfSeriesLimit ? x * polynomial<Isa>(math::kErfSeries, x * x) : far;
}

template <class Isa>
inline Floats tanh(Floats x) {
  const Floats magnitude = magnitude_of(x);
  const Floats decay = exp<Isa>(-2 * magnitude);
  const Floats far = with_sign_of((1 - decay) / (1 + decay), x);
  return magnitude < math::kTanhSeriesLimit ? x * polynomial<Isa>(math::kTanhSeries, x * x) : far;
}

/// In place, on whole vectors.
template <class Isa>
void activate(const Activation& activation, float* values, int64_t count) {
  const auto map = [=](const auto& function) {
    for (int64_t i = 0; i < count; i += kLanes) {
      store(values + i, function(load<Floats>(values + i)));
    }
  };
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::kNone:
      return;
    case Kind::kClamp:
      return map([=](Floats x) { return clamp<Isa>(x, alpha, beta); });
    case Kind::kLeakyRelu:
      return map([=](Floats x) { return x < 0 ? x * alpha : x; });
    case Kind::kHardSigmoid:
      return map([=](Floats x) { return clamp<Isa>(x * alpha + beta, 0, 1); });
    case Kind::kHardSwish:
      return map([=](Floats x) { return x * clamp<Isa>(x * alpha + beta, 0, 1); });
    case Kind::kSigmoid:
      return map([](Floats x) { return 1 / (1 + exp<Isa>(-x)); });
    case Kind::kSwish:
      return map([=](Floats x) { return x / (1 + exp<Isa>(-(x * alpha))); });
    case Kind::kTanh:
      return map([](Floats x) { return tanh<Isa>(x); });
    case Kind::kGelu:
      return map([](Floats x) { return x * 0.5F * (1 + erf<Isa>(x * Activation::kGeluScale)); });
    case Kind::kGeluTanh:
      return map([](Floats x) {
        return x / (1 + exp<Isa>(-(x * (x * x * Activation::kGeluTanhCubic + 1) * Activation::kGeluTanhScale)));
      });
    case Kind::kErf:
      return map([](Floats x) { return erf<Isa>(x); });
    case Kind::kExp:
      return map([](Floats x) { return exp<Isa>(x); });
    case Kind::kSqrt:
      return map([](Floats x) { return Isa::sqrt(x); });
    case Kind::kAbs:
      return map([](Floats x) { return magnitude_of(x); });
  }
}

}  // namespace edgewise::kernels
