// Activations that exporters spell out. The arithmetic around their one nonlinear node is brought to a normal form,
// so that every order and grouping of the constants matches.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/activation.hpp"
#include "ops/elementwise/clip.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// How far back each normal form looks. It keeps the work for one node bounded.
constexpr int kMostLevels = 6;

/// The activations' parameters are float32, which would lose digits of a float64.
bool has_activation_type(const Node& node) {
  return node.outputs().size() == 1 && is_float(node.output()->dtype()) && node.output()->dtype() != DType::kFloat64;
}

/// Equal but for the digits that the type, or the model's author, left off.
bool is_about(double number, double expected, const Value* context) {
  const DType dtype = context->dtype();
  const double tolerance = dtype == DType::kBfloat16 ? 8e-3 : dtype == DType::kFloat16 ? 1e-3 : 3e-5;
  return std::abs(number - expected) <= tolerance * std::abs(expected);
}

/// slope * x + offset.
struct Line {
  Value* x;
  double slope = 1;
  double offset = 0;

  void extend_back(const AffineStep& step) {
    x = step.x;
    offset += slope * step.shift.front();
    slope *= step.scale.front();
  }
};

/// Follows scalar arithmetic back, for as long as nothing else reads it.
Line traced_back(Line line) {
  for (int level = 0; level < kMostLevels; ++level) {
    const std::optional<AffineStep> step = as_scalar_step(private_producer(line.x));
    if (!step) break;
    line.extend_back(*step);
  }
  return line;
}

/// coefficient * factors[0] * factors[1] * ...
struct Product {
  double coefficient = 1;
  std::vector<Value*> factors;

  /// Returns false, having changed nothing, unless `node` multiplies.
  bool take_apart(const Node* node, int levels) {
    if (const std::optional<AffineStep> step = as_scalar_step(node)) {
      if (step->shift.front() != 0) return false;
      coefficient *= step->scale.front();
      multiply_by(step->x, levels);
      return true;
    }
    if (!is_kind(node, BinaryKind::kMul)) return false;
    multiply_by(node->input(0), levels);
    multiply_by(node->input(1), levels);
    return true;
  }

  void multiply_by(Value* value, int levels) {
    if (levels == 0 || !take_apart(private_producer(value), levels - 1)) factors.push_back(value);
  }
};

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiplied(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (i + j < product.size()) {
        product[i + j] += a[i] * b[j];
      } else if (a[i] != 0 && b[j] != 0) {
        return std::nullopt;
      }
    }
  }
  return product;
}

/// `value` as a polynomial in `x`.
std::optional<Cubic> as_cubic(const Value* value, const Value* x, int levels = kMostLevels) {
  if (value == x) return Cubic{0, 1, 0, 0};
  if (const std::optional<double> number = scalar_beside(value, x)) return Cubic{*number, 0, 0, 0};
  const Node* node = privately_produced_by<ops::Binary>(value);
  if (levels == 0 || node == nullptr || node->inputs().size() != 2) return std::nullopt;
  const std::optional<Cubic> a = as_cubic(node->input(0), x, levels - 1);
  const std::optional<Cubic> b = a ? as_cubic(node->input(1), x, levels - 1) : std::nullopt;
  if (!b) return std::nullopt;
  if (is_kind(node, BinaryKind::kMul)) return multiplied(*a, *b);
  if (is_kind(node, BinaryKind::kAdd)) {
    return Cubic{(*a)[0] + (*b)[0], (*a)[1] + (*b)[1], (*a)[2] + (*b)[2], (*a)[3] + (*b)[3]};
  }
  const std::optional<double> number = scalar_of(node->input(1));
  if (is_kind(node, BinaryKind::kDiv) && number) return multiplied(*a, {1 / *number, 0, 0, 0});
  if (!is_kind(node, BinaryKind::kPow) || (number != 2 && number != 3)) return std::nullopt;
  const std::optional<Cubic> square = multiplied(*a, *a);
  return square && number == 3 ? multiplied(*square, *a) : square;
}

bool is_about(const std::optional<Cubic>& cubic, const Cubic& expected, const Value* context) {
  return cubic && std::equal(cubic->begin(), cubic->end(), expected.begin(),
                             [&](double actual, double wanted) { return is_about(actual, wanted, context); });
}

/// x * (slope * function(...) + offset), the form of Gelu, SiLU and HardSwish.
struct Gated {
  Value* x;
  const Node* function;
  double slope;
  double offset;
};

Outcome replace_gated(const Node& node, Patch& patch, std::optional<ops::Unary> (*recognise)(const Gated&)) {
  Product product;
  if (!has_activation_type(node) || !product.take_apart(&node, kMostLevels) || product.factors.size() != 2) {
    return Outcome::no_match();
  }
  for (const size_t side : {0, 1}) {
    const Line gate = traced_back({product.factors[side], product.coefficient});
    const Gated gated{product.factors[1 - side], private_producer(gate.x), gate.slope, gate.offset};
    if (gated.function == nullptr) continue;
    if (const std::optional<ops::Unary> op = recognise(gated)) {
      return replace_by(node, patch.add(*op, {gated.x}), patch);
    }
  }
  return Outcome::no_match();
}

std::optional<ops::Unary> as_gelu(const Gated& gated) {
  ops::Unary gelu = ops::Unary::of(UnaryKind::kGelu);
  gelu.approximate = is_kind(gated.function, UnaryKind::kTanh);
  if (!gelu.approximate && !is_kind(gated.function, UnaryKind::kErf)) return std::nullopt;
  if (!is_about(gated.slope, 0.5, gated.x) || !is_about(gated.offset, 0.5, gated.x)) return std::nullopt;
  constexpr double kTanhScale = Activation::kGeluTanhScale / 2;
  const Cubic argument = gelu.approximate ? Cubic{0, kTanhScale, 0, kTanhScale * Activation::kGeluTanhCubic}
                                          : Cubic{0, Activation::kGeluScale, 0, 0};
  if (!is_about(as_cubic(gated.function->input(0), gated.x), argument, gated.x)) return std::nullopt;
  return gelu;
}

std::optional<ops::Unary> as_swish(const Gated& gated) {
  if (!is_kind(gated.function, UnaryKind::kSigmoid) || gated.slope != 1 || gated.offset != 0) return std::nullopt;
  const std::optional<Cubic> argument = as_cubic(gated.function->input(0), gated.x);
  if (!argument || *argument != Cubic{0, (*argument)[1], 0, 0}) return std::nullopt;
  ops::Unary swish = ops::Unary::of(UnaryKind::kSwish);
  swish.alpha = static_cast<float>((*argument)[1]);
  return std::isfinite(swish.alpha) ? std::optional(swish) : std::nullopt;
}

struct Bounds {
  double low;
  double high;
};

/// Of a Relu, or a Clip to constants that are in order.
std::optional<Bounds> bounds_of(const Node* node) {
  if (is_kind(node, UnaryKind::kRelu)) return Bounds{0, kInfinity};
  if (node == nullptr || !node->op().is<ops::Clip>()) return std::nullopt;
  const std::optional<double> low = node->input(1) != nullptr ? scalar_of(node->input(1)) : -kInfinity;
  const std::optional<double> high = node->input(2) != nullptr ? scalar_of(node->input(2)) : kInfinity;
  if (!low || !high || !(*low <= *high)) return std::nullopt;
  return Bounds{*low, *high};
}

/// height * clamp(alpha * input + beta, 0, 1).
struct Ramp {
  double height;
  double alpha;
  double beta;
};

std::optional<Ramp> as_ramp(const Node* node) {
  if (is_kind(node, UnaryKind::kHardSigmoid)) {
    return Ramp{1, node->as<ops::Unary>()->alpha, node->as<ops::Unary>()->beta};
  }
  const std::optional<Bounds> bounds = bounds_of(node);
  if (!bounds || bounds->low != 0 || bounds->high == 0 || bounds->high == kInfinity) return std::nullopt;
  return Ramp{bounds->high, 1 / bounds->high, 0};
}

std::optional<ops::Unary> as_hard_swish(const Gated& gated) {
  const std::optional<Ramp> ramp = as_ramp(gated.function);
  if (!ramp || gated.offset != 0 || !is_about(gated.slope * ramp->height, 1, gated.x)) return std::nullopt;
  std::optional<Cubic> argument = as_cubic(gated.function->input(0), gated.x);
  if (argument) argument = multiplied(*argument, {ramp->alpha, 0, 0, 0});
  if (argument) (*argument)[0] += ramp->beta;
  if (!is_about(argument, {0.5, 1.0 / 6, 0, 0}, gated.x)) return std::nullopt;
  return ops::Unary::of(UnaryKind::kHardSwish);
}

/// Clip(x + 3, 0, 6) / 6 and Clip(0.2 * x + 0.5, 0, 1), whatever part of the line a layer before has absorbed.
Outcome recognise_hard_sigmoid(const Node& node, Patch& patch) {
  if (!has_activation_type(node)) return Outcome::no_match();
  Line outer{node.output()};
  const Node* clip = &node;
  if (const std::optional<AffineStep> step = as_scalar_step(&node)) {
    outer.extend_back(*step);
    outer = traced_back(outer);
    clip = private_producer(outer.x);
  }
  const std::optional<Ramp> ramp = as_ramp(clip);
  if (!ramp || outer.offset != 0 || !is_about(outer.slope * ramp->height, 1, outer.x)) return Outcome::no_match();
  const Line inner = traced_back({clip->input(0), ramp->alpha, ramp->beta});
  if (clip == &node && inner.x == node.input(0)) return Outcome::no_match();
  ops::Unary sigmoid = ops::Unary::of(UnaryKind::kHardSigmoid);
  sigmoid.alpha = static_cast<float>(inner.slope);
  sigmoid.beta = static_cast<float>(inner.offset);
  if (!std::isfinite(sigmoid.alpha) || !std::isfinite(sigmoid.beta)) return Outcome::no_match();
  return replace_by(node, patch.add(sigmoid, {inner.x}), patch);
}

Outcome clip_to_relu(const Node& node, Patch& patch) {
  const std::optional<Bounds> bounds = node.op().is<ops::Clip>() ? bounds_of(&node) : std::nullopt;
  if (!bounds || bounds->low != 0 || bounds->high != kInfinity || !is_float(node.output()->dtype())) {
    return Outcome::no_match();
  }
  return replace_by(node, patch.add(ops::Unary::of(UnaryKind::kRelu), {node.input(0)}), patch);
}

Outcome merge_clips(const Node& node, Patch& patch) {
  const std::optional<Bounds> outer = bounds_of(&node);
  const std::optional<Bounds> inner = outer ? bounds_of(private_producer(node.input(0))) : std::nullopt;
  if (!inner) return Outcome::no_match();
  const DType dtype = node.output()->dtype();
  if (is_integer(dtype) && size_of(dtype) == sizeof(int64_t)) return Outcome::no_match();  // doubles cannot hold these
  const auto bound = [&](double inner_bound, double unbounded) -> Value* {
    const double number = std::clamp(inner_bound, outer->low, outer->high);
    return number == unbounded ? nullptr : patch.constant(Tensor::scalar(number).cast(dtype));
  };
  Value* x = node.input(0)->producer()->input(0);
  Value* clipped = patch.add(ops::Clip{}, {x, bound(inner->low, -kInfinity), bound(inner->high, kInfinity)});
  return replace_by(node, clipped, patch);
}

}  // namespace

Rules activation_rules() {
  return {
      {"clip-to-relu", Exactness::kBitExact, clip_to_relu},
      {"merge-clips", Exactness::kBitExact, merge_clips},
      {"recognise-gelu", Exactness::kReassociating,
       [](const Node& node, Patch& patch) { return replace_gated(node, patch, as_gelu); }},
      {"recognise-swish", Exactness::kReassociating,
       [](const Node& node, Patch& patch) { return replace_gated(node, patch, as_swish); }},
      {"recognise-hard-swish", Exactness::kReassociating,
       [](const Node& node, Patch& patch) { return replace_gated(node, patch, as_hard_swish); }},
      {"recognise-hard-sigmoid", Exactness::kReassociating, recognise_hard_sigmoid},
  };
}

}  // namespace edgewise::rules
