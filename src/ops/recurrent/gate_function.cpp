#include "ops/recurrent/gate_function.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::ops {
namespace {

using Kind = GateFunction::Kind;

struct Description {
  Kind kind;
  std::string_view name;
  std::optional<float> alpha = std::nullopt;  // the default, if it has the parameter
  std::optional<float> beta = std::nullopt;
};

constexpr std::array<Description, 11> kDescriptions = {{
    {Kind::kRelu, "Relu"},
    {Kind::kTanh, "Tanh"},
    {Kind::kSigmoid, "Sigmoid"},
    {Kind::kAffine, "Affine", 1.0F, 0.0F},
    {Kind::kLeakyRelu, "LeakyRelu", 0.01F},
    {Kind::kThresholdedRelu, "ThresholdedRelu", 1.0F},
    {Kind::kScaledTanh, "ScaledTanh", 1.0F, 1.0F},
    {Kind::kHardSigmoid, "HardSigmoid", 0.2F, 0.5F},
    {Kind::kElu, "Elu", 1.0F},
    {Kind::kSoftsign, "Softsign"},
    {Kind::kSoftplus, "Softplus"},
}};

/// In any case of letters, since some exporters write "tanh".
const Description& describe(std::string_view name) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::vector<std::string> known;
  for (const Description& entry : kDescriptions) {
    if (std::equal(name.begin(), name.end(), entry.name.begin(), entry.name.end(), same_letter)) return entry;
    known.emplace_back(entry.name);
  }
  fail("'activations' holds '{}', but each must be one of {}", name, join(known));
}

float take_parameter(std::optional<float> fallback, std::span<const float>& remaining) {
  if (!fallback || remaining.empty()) return fallback.value_or(0);
  const float value = remaining.front();
  if (std::isnan(value)) fail("an activation has a parameter that is NaN");
  remaining = remaining.subspan(1);
  return value;
}

}  // namespace

double GateFunction::operator()(double x) const {
  switch (kind) {
    case Kind::kRelu:
      return x < 0 ? 0 : x;
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kAffine:
      return alpha * x + beta;
    case Kind::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Kind::kThresholdedRelu:
      return x < alpha ? 0 : x;
    case Kind::kScaledTanh:
      return alpha * std::tanh(beta * x);
    case Kind::kHardSigmoid:
      return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::kElu:
      return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kSoftplus:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  }
  return x;
}

std::vector<GateFunction> gate_functions_named(std::span<const std::string> names, std::span<const float> alphas,
                                               std::span<const float> betas) {
  std::vector<GateFunction> functions;
  for (const std::string& name : names) {
    const Description& entry = describe(name);
    functions.push_back({entry.kind, take_parameter(entry.alpha, alphas), take_parameter(entry.beta, betas)});
  }
  return functions;
}

}  // namespace edgewise::ops
