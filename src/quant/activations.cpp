#include "quant/activations.hpp"

#include <limits>

#include "ops/elementwise/clip.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {

using rules::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::optional<Activation> clamp_of(const Node& clip) {
  const auto bound = [&](size_t input, double absent) {
    return clip.input(input) != nullptr ? scalar_of(clip.input(input)) : absent;
  };
  const std::optional<double> low = bound(1, -kInfinity);
  const std::optional<double> high = bound(2, kInfinity);
  if (!low || !high) return std::nullopt;
  return Activation{Activation::Kind::kClamp, static_cast<float>(*low), static_cast<float>(*high)};
}

std::optional<Activation> activation_of(const Node& node) {
  using Kind = Activation::Kind;
  if (node.op().is<ops::Clip>()) return clamp_of(node);
  const auto* unary = node.as<ops::Unary>();
  if (unary == nullptr) return std::nullopt;
  const std::array<std::pair<UnaryKind, Activation>, 12> activations = {{
      {UnaryKind::kRelu, {Kind::kClamp, 0, kInfinity}},
      {UnaryKind::kLeakyRelu, {Kind::kLeakyRelu, unary->alpha}},
      {UnaryKind::kHardSigmoid, {Kind::kHardSigmoid, unary->alpha, unary->beta}},
      {UnaryKind::kHardSwish, {Kind::kHardSwish, 1.0F / 6, 0.5F}},
      {UnaryKind::kSigmoid, {Kind::kSigmoid}},
      {UnaryKind::kSwish, {Kind::kSwish, unary->alpha}},
      {UnaryKind::kTanh, {Kind::kTanh}},
      {UnaryKind::kGelu, {unary->approximate ? Kind::kGeluTanh : Kind::kGelu}},
      {UnaryKind::kErf, {Kind::kErf}},
      {UnaryKind::kExp, {Kind::kExp}},
      {UnaryKind::kSqrt, {Kind::kSqrt}},
      {UnaryKind::kAbs, {Kind::kAbs}},
  }};
  for (const auto& [kind, activation] : activations) {
    if (kind == unary->kind) return activation;
  }
  return std::nullopt;
}

Range bounds_of(const Activation& activation) {
  using Kind = Activation::Kind;
  if (activation.kind == Kind::kClamp) return {activation.alpha, activation.beta};
  if (activation.kind == Kind::kSigmoid || activation.kind == Kind::kHardSigmoid) return {0, 1};
  if (activation.kind == Kind::kTanh) return {-1, 1};
  const bool is_positive =
      activation.kind == Kind::kExp || activation.kind == Kind::kSqrt || activation.kind == Kind::kAbs;
  return {is_positive ? 0 : -kInfinity, kInfinity};
}

}  // namespace edgewise
