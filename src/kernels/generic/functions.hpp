#pragma once

#include "base/math.hpp"
#include "kernels/generic/block.hpp"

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

template <class Isa, size_t kCount>
[[gnu::always_inline]] inline Block<Isa> polynomial(const std::array<float, kCount>& coefficients,
                                                    const Block<Isa>& x) {
  Block<Isa> sum = Block<Isa>::all(coefficients[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < kCount; ++i) {
    sum = sum.fma(x, Block<Isa>::all(coefficients[i]));
  }
  return sum;
}

static inline Floats biased_power_of_two(Floats biased) {
  return reinterpret_cast<Floats>(reinterpret_cast<Sums>(biased) << 23);
}

/// exp(-x) as two factors, the second a power of two.
template <class Isa>
[[gnu::always_inline]] inline std::array<Block<Isa>, 2> decay_factors(const Block<Isa>& bounded) {
  const auto all = Block<Isa>::all;
  const Block<Isa> biased = bounded.fma(all(-math::kLog2E), all(math::kExponentBias));
  const Block<Isa> rough = bounded.fma(all(-math::kLog2E), all(math::kExponentBias) - biased);
  return {polynomial(math::kTwoToFraction, bounded.fma(all(-math::kLog2ELow), rough)), biased.map(biased_power_of_two)};
}

/// exp(-x) for x >= 0.
template <class Isa>
[[gnu::always_inline]] inline Block<Isa> decay(const Block<Isa>& x) {
  const auto factors = decay_factors(x.at_most(-math::kShortExpLowest));
  return factors[0] * factors[1];
}

template <class Isa>
[[gnu::always_inline]] inline Block<Isa> sigmoid(const Block<Isa>& x) {
  const auto factors = decay_factors(x.clamp(-math::kExpHighest, -math::kShortExpLowest));
  return Block<Isa>::all(1) / factors[0].fma(factors[1], Block<Isa>::all(1));
}

template <class Isa>
[[gnu::always_inline]] inline Block<Isa> swish(const Block<Isa>& x, float alpha) {
  const Block<Isa> exponent = (x * (alpha * -math::kLog2E)).clamp(-127, 128);
  const Block<Isa> biased = exponent + math::kExponentBias;
  const Block<Isa> fraction = exponent + (Block<Isa>::all(math::kExponentBias) - biased);
  const auto gate = [](Floats f, Floats power) {
    const Floats even = Isa::fma(f, f, splat(math::kRatioConstant));
    const Floats below = Isa::fma(f, splat(-math::kRatioSlope), even);
    return below / Isa::fma(Isa::fma(f, splat(math::kRatioSlope), even), power, below);
  };
  return x * fraction.map(gate, biased.map(biased_power_of_two));
}

template <class Isa>
[[gnu::always_inline]] inline Block<Isa> hard_sigmoid(const Block<Isa>& x, float alpha, float beta) {
  return (x * alpha + beta).clamp(0, 1);
}

template <class Isa>
[[gnu::always_inline]] inline Block<Isa> leaky_relu(const Block<Isa>& x, float alpha) {
  return x.map([=](Floats vector) { return vector < 0 ? vector * alpha : vector; });
}

template <class Isa>
[[gnu::always_inline]] inline Block<Isa> gelu(const Block<Isa>& x) {
  const Block<Isa> magnitude = x.map(magnitude_of).at_most(math::kNormalTailLimit);
  const Block<Isa> exponent = polynomial(math::kLogNormalTail, magnitude);
  const Block<Isa> biased = exponent + math::kExponentBias;
  const Block<Isa> fraction = exponent + (Block<Isa>::all(math::kExponentBias) - biased);
  const Block<Isa> tail = polynomial(math::kTwoToFraction, fraction) * biased.map(biased_power_of_two);
  return (-magnitude).fma(tail, x.at_least(0));
}

/// In place, on whole blocks.
template <class Isa>
[[gnu::flatten]] void activate(const Activation& activation, float* values, int64_t count) {
  using X = Block<Isa>;
  const auto map = [=](const auto& function) {
    for (int64_t i = 0; i < count; i += X::kFloats) {
      function(X::at(values + i)).write(values + i);
    }
  };
  const auto map_vectors = [=](const auto& function) {
    for (int64_t i = 0; i < count; i += kWidth) {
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
      return map([=](X x) { return x.clamp(alpha, beta); });
    case Kind::kLeakyRelu:
      return map([=](X x) { return leaky_relu(x, alpha); });
    case Kind::kHardSigmoid:
      return map([=](X x) { return hard_sigmoid(x, alpha, beta); });
    case Kind::kHardSwish:
      return map([=](X x) { return x * hard_sigmoid(x, alpha, beta); });
    case Kind::kSigmoid:
      return map([](X x) { return sigmoid(x); });
    case Kind::kSwish:
      return map([=](X x) { return swish(x, alpha); });
    case Kind::kTanh:
      return map_vectors([](Floats x) { return tanh<Isa>(x); });
    case Kind::kGelu:
      return map([](X x) { return gelu(x); });
    case Kind::kGeluTanh:
      return map(
          [](X x) { return x * sigmoid(x * (x * x * Activation::kGeluTanhCubic + 1) * Activation::kGeluTanhScale); });
    case Kind::kErf:
      return map_vectors([](Floats x) { return erf<Isa>(x); });
    case Kind::kExp:
      return map_vectors([](Floats x) { return exp<Isa>(x); });
    case Kind::kSqrt:
      return map_vectors([](Floats x) { return Isa::sqrt(x); });
    case Kind::kAbs:
      return map_vectors([](Floats x) { return magnitude_of(x); });
  }
}

}  // namespace edgewise::kernels
