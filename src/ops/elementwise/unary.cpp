#include "ops/elementwise/unary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/symbolic.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"

namespace edgewise::ops {
namespace {

using Kind = Unary::Kind;

struct Description {
  std::string_view name;
  int since_opset;
  int bfloat16_since;
  float alpha = 0;
  float beta = 0;
};

/// In the order of Kind.
constexpr std::array<Description, kUnaryKinds> kDescriptions = {{
    {"Abs", 1, 13},
    {"Ceil", 1, 13},
    {"Cos", 7, 22},
    {"Elu", 1, 22, 1},
    {"Erf", 9, 13},
    {"Exp", 1, 13},
    {"Floor", 1, 13},
    {"Gelu", 20, 20},
    {"HardSigmoid", 1, 22, 0.2F, 0.5F},
    {"HardSwish", 14, 22, 1.0F / 6, 0.5F},
    {"LeakyRelu", 1, 16, 0.01F},
    {"Log", 1, 13},
    {"Mish", 18, 22},
    {"Neg", 1, 13},
    {"Not", 1, 1},
    {"Reciprocal", 1, 13},
    {"Relu", 1, 13},
    {"Round", 11, 22},
    {"Selu", 1, 22, 1.67326319F, 1.05070102F},
    {"Sigmoid", 1, 13},
    {"Sign", 9, 13},
    {"Sin", 7, 22},
    {"Softplus", 1, 22},
    {"Sqrt", 1, 13},
    {"Swish", 24, 24, 1},
    {"Tanh", 1, 13},
}};

constexpr double kGeluTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluTanhCubic = 0.044715;

const Description& describe(Kind kind) { return kDescriptions.at(static_cast<size_t>(kind)); }

bool accepts(Kind kind, DType dtype) {
  if (kind == Kind::kNot) return dtype == DType::kBool;
  if (kind == Kind::kAbs || kind == Kind::kSign) return dtype != DType::kBool;
  if (kind == Kind::kNeg || kind == Kind::kRelu) return is_signed(dtype);
  return is_float(dtype);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double gelu(double x, bool approximate) {
  if (approximate) return 0.5 * x * (1 + std::tanh(kGeluTanhScale * (x + kGeluTanhCubic * x * x * x)));
  return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
}

double apply_to_float(const Unary& op, double x) {
  switch (op.kind) {
    case Kind::kAbs:
      return std::abs(x);
    case Kind::kCeil:
      return std::ceil(x);
    case Kind::kCos:
      return std::cos(x);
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
    case Kind::kSigmoid:
      return sigmoid(x);
    case Kind::kSign:
      return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case Kind::kSin:
      return std::sin(x);
    case Kind::kSoftplus:
      return softplus(x);
    case Kind::kSqrt:
      return std::sqrt(x);
    case Kind::kSwish:
      return x * sigmoid(op.alpha * x);
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kNot:
      break;
  }
  fail_internal("{} ran on floats", op.name());
}

int64_t apply_to_integer(Kind kind, int64_t x, bool is_signed_type) {
  const bool negative = is_signed_type && x < 0;
  const auto negated = static_cast<int64_t>(0 - static_cast<uint64_t>(x));
  switch (kind) {
    case Kind::kAbs:
      return negative ? negated : x;
    case Kind::kNeg:
      return negated;
    case Kind::kNot:
      return x == 0 ? 1 : 0;
    case Kind::kRelu:
      return negative ? 0 : x;
    case Kind::kSign:
      return negative ? -1 : static_cast<int64_t>(x != 0);
    default:
      fail_internal("{} ran on integers", describe(kind).name);
  }
}

/// Writes formulas in the older operators.
class Formula {
 public:
  explicit Formula(Builder& builder) : builder_(builder) {}

  Operand* call(Kind kind, Operand* x) const { return builder_.build(Unary::of(kind), {x}); }
  Operand* call(Binary::Kind kind, Operand* a, Operand* b) const { return builder_.build(Binary{kind}, {a, b}); }
  Operand* call(Binary::Kind kind, Operand* a, double b) const { return call(kind, a, builder_.scalar(b, *a)); }

 private:
  Builder& builder_;
};

/// In the order that PyTorch writes it, which other tools recognise.
Operand* spell_gelu(const Formula& formula, Operand* x, bool approximate) {
  using Arithmetic = Binary::Kind;
  Operand* gate = nullptr;
  if (approximate) {
    Operand* cubic = formula.call(Arithmetic::kMul, formula.call(Arithmetic::kPow, x, 3.0), kGeluTanhCubic);
    Operand* sum = formula.call(Arithmetic::kAdd, x, cubic);
    gate = formula.call(Kind::kTanh, formula.call(Arithmetic::kMul, sum, kGeluTanhScale));
  } else {
    gate = formula.call(Kind::kErf, formula.call(Arithmetic::kDiv, x, std::numbers::sqrt2));
  }
  Operand* doubled = formula.call(Arithmetic::kMul, x, formula.call(Arithmetic::kAdd, gate, 1.0));
  return formula.call(Arithmetic::kMul, doubled, 0.5);
}

}  // namespace

Unary Unary::of(Kind kind) { return {kind, describe(kind).alpha, describe(kind).beta}; }

std::string_view Unary::name() const { return describe(kind).name; }

void Unary::fields(Fields& field) {
  if (kind == Kind::kElu || kind == Kind::kLeakyRelu || kind == Kind::kSwish) {
    field("alpha", alpha);
  } else if (kind == Kind::kHardSigmoid || kind == Kind::kSelu) {
    field("alpha", alpha);
    field(kind == Kind::kSelu ? "gamma" : "beta", beta);
  } else if (kind == Kind::kGelu) {
    enum class Approximation { kNone, kTanh };
    static constexpr std::array<std::string_view, 2> kNames = {"none", "tanh"};
    Approximation approximation = approximate ? Approximation::kTanh : Approximation::kNone;
    field("approximate", approximation, kNames);
    approximate = approximation == Approximation::kTanh;
  }
}

Traits Unary::traits() const { return {.since_opset = describe(kind).since_opset, .elementwise = true}; }

void Unary::infer(Inference& node) const {
  if (!accepts(kind, node.dtype(0))) fail("{} is not defined for {}", name(), name_of(node.dtype(0)));
  node.set_shape(node.shape(0));
  if (kind == Kind::kNeg) {
    propagate_elements(node, 1, [](std::span<const Dim> operands) { return std::optional(0 - operands[0]); });
  }
}

void Unary::eval(Evaluation& node) const {
  const Tensor& input = node.input(0);
  if (is_float(input.dtype())) {
    std::vector<double> values = input.to_doubles();
    for (double& value : values) {
      value = apply_to_float(*this, value);
    }
    return node.set_doubles(values);
  }
  const bool is_signed_type = is_signed(input.dtype());
  std::vector<int64_t> values = input.to_integers();
  for (int64_t& value : values) {
    value = apply_to_integer(kind, value, is_signed_type);
  }
  node.set_integers(values);
}

void Unary::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (kind == Kind::kSelu && node.opset < 6) {
    // The defaults had fewer digits then.
    if (!node.take("alpha")) alpha = 1.6732F;
    if (!node.take("gamma")) beta = 1.0507F;
  }
}

void Unary::write(NodeWriter& node) const {
  bfloat16_needs(node, describe(kind).bfloat16_since);
  if (kind == Kind::kRelu && is_integer(input_type(node, 0).dtype)) node.require_opset(14);
}

std::vector<Operand*> Unary::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  Operand* x = inputs[0];
  if (!is_float(x->dtype())) return {};
  const Formula formula(builder);
  Operand* gate = nullptr;
  switch (kind) {
    case Kind::kGelu:
      return {spell_gelu(formula, x, approximate)};
    case Kind::kHardSwish:
      gate = builder.build(Unary{Kind::kHardSigmoid, describe(kind).alpha, describe(kind).beta}, {x});
      break;
    case Kind::kMish:
      gate = formula.call(Kind::kTanh, formula.call(Kind::kSoftplus, x));
      break;
    case Kind::kSwish:
      gate = formula.call(Kind::kSigmoid, alpha == 1 ? x : formula.call(Binary::Kind::kMul, x, alpha));
      break;
    default:
      return {};
  }
  return {formula.call(Binary::Kind::kMul, x, gate)};
}

}  // namespace edgewise::ops
