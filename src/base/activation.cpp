#include "base/activation.hpp"

#include <cmath>

#include "base/math.hpp"

namespace edgewise {
namespace {

/// Keeps NaN, and lets the upper bound win, as ONNX's Clip does.
float clamp(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

}  // namespace

float activate(const Activation& activation, float x) {
  using Kind = Activation::Kind;
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  switch (activation.kind) {
    case Kind::kNone:
      return x;
    case Kind::kClamp:
      return clamp(x, alpha, beta);
    case Kind::kLeakyRelu:
      return x < 0 ? x * alpha : x;
    case Kind::kHardSigmoid:
      return clamp(x * alpha + beta, 0, 1);
    case Kind::kHardSwish:
      return x * clamp(x * alpha + beta, 0, 1);
    case Kind::kSigmoid:
      return math::sigmoid(x);
    case Kind::kSwish:
      return math::swish(x, alpha);
    case Kind::kTanh:
      return math::tanh(x);
    case Kind::kGelu:
      return math::gelu(x);
    case Kind::kGeluTanh:
      return x * math::sigmoid(x * (x * x * Activation::kGeluTanhCubic + 1) * Activation::kGeluTanhScale);
    case Kind::kErf:
      return math::erf(x);
    case Kind::kExp:
      return math::exp(x);
    case Kind::kSqrt:
      return std::sqrt(x);
    case Kind::kAbs:
      return std::fabs(x);
  }
  return x;
}

}  // namespace edgewise
