#pragma once

#include <array>
#include <string_view>

namespace edgewise {

/// A function that a layer applies to each of its results. The interpreter and the kernels give it the same bits.
struct Activation {
  enum class Kind {
    kNone,
    kClamp,        // to [alpha, beta]; Relu is a clamp to [0, infinity]
    kLeakyRelu,    // with slope alpha
    kHardSigmoid,  // alpha * x + beta, clamped to [0, 1]
    kHardSwish,    // x times that
    kSigmoid,
    kSwish,  // x * sigmoid(alpha * x)
    kTanh,
    kGelu,
    kGeluTanh,
    kErf,
    kExp,
    kSqrt,
    kAbs,
  };
  static constexpr std::array<std::string_view, 14> kNames = {
      "none", "clamp", "leaky_relu", "hard_sigmoid", "hard_swish", "sigmoid", "swish",
      "tanh", "gelu",  "gelu_tanh",  "erf",          "exp",        "sqrt",    "abs"};

  static constexpr float kGeluScale = 0.70710678F;      // 1 / sqrt(2)
  static constexpr float kGeluTanhScale = 1.59576912F;  // 2 * sqrt(2 / pi), as 1 + tanh(u) = 2 * sigmoid(2 u)
  static constexpr float kGeluTanhCubic = 0.044715F;

  Kind kind = Kind::kNone;
  float alpha = 0;
  float beta = 0;
};

float activate(const Activation& activation, float x);

}  // namespace edgewise
