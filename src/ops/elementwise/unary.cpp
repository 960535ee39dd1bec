#include "ops/elementwise/unary.hpp"

#include <array>
#include <limits>
#include <numbers>

#include "base/error.hpp"
#include "ops/elementwise/symbolic.hpp"
#include "ops/elementwise/unary_math.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/term.hpp"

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
    {"Acos", 7, 22},
    {"Acosh", 9, 22},
    {"Asin", 7, 22},
    {"Asinh", 9, 22},
    {"Atan", 7, 22},
    {"Atanh", 9, 22},
    {"BitwiseNot", 18, 18},
    {"Ceil", 1, 13},
    {"Celu", 12, NodeWriter::kNoOpset, 1},
    {"Cos", 7, 22},
    {"Cosh", 9, 22},
    {"Elu", 1, 22, 1},
    {"Erf", 9, 13},
    {"Exp", 1, 13},
    {"Floor", 1, 13},
    {"Gelu", 20, 20},
    {"HardSigmoid", 1, 22, 0.2F, 0.5F},
    {"HardSwish", 14, 22, 1.0F / 6, 0.5F},
    {"IsInf", 10, 20},
    {"IsNaN", 9, 13},
    {"LeakyRelu", 1, 16, 0.01F},
    {"Log", 1, 13},
    {"Mish", 18, 22},
    {"Neg", 1, 13},
    {"Not", 1, 1},
    {"Reciprocal", 1, 13},
    {"Relu", 1, 13},
    {"Round", 11, 22},
    {"Selu", 1, 22, 1.67326319F, 1.05070102F},
    {"Shrink", 9, NodeWriter::kNoOpset, 0.5F},
    {"Sigmoid", 1, 13},
    {"Sign", 9, 13},
    {"Sin", 7, 22},
    {"Sinh", 9, 22},
    {"Softplus", 1, 22},
    {"Softsign", 1, 22},
    {"Sqrt", 1, 13},
    {"Swish", 24, 24, 1},
    {"Tan", 7, 22},
    {"Tanh", 1, 13},
    {"ThresholdedRelu", 10, 22, 1},
}};

const Description& describe(Kind kind) { return kDescriptions.at(static_cast<size_t>(kind)); }

bool accepts(Kind kind, DType dtype) {
  if (kind == Kind::kNot) return dtype == DType::kBool;
  if (kind == Kind::kBitwiseNot) return is_integer(dtype);
  if (kind == Kind::kAbs || kind == Kind::kShrink || kind == Kind::kSign) return dtype != DType::kBool;
  if (kind == Kind::kNeg || kind == Kind::kRelu) return is_signed(dtype);
  return is_float(dtype);
}

bool is_test(Kind kind) { return kind == Kind::kIsInf || kind == Kind::kIsNaN; }

/// In the order that PyTorch writes it, which other tools recognise.
Term spell_gelu(const Term& x, bool approximate) {
  if (!approximate) return x * ((x / std::numbers::sqrt2).apply(Kind::kErf) + 1) * 0.5;
  const Term sum = x + x.apply(Binary::Kind::kPow, x.number(3)) * kGeluTanhCubic;
  return x * ((sum * kGeluTanhScale).apply(Kind::kTanh) + 1) * 0.5;
}

Term is_above(const Term& x, double bound) { return x.apply(Binary::Kind::kGreater, x.number(bound)); }
Term is_below(const Term& x, double bound) { return x.apply(Binary::Kind::kLess, x.number(bound)); }

Term spell_is_inf(const Unary& op, const Term& x) {
  const double largest =
      x->dtype() == DType::kFloat64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  if (op.detect_negative) return op.detect_positive ? is_above(x.apply(Kind::kAbs), largest) : is_below(x, -largest);
  return is_above(x, op.detect_positive ? largest : std::numeric_limits<double>::infinity());
}

/// Only NaN is neither above -1 nor below 1.
Term spell_is_nan(const Term& x) { return is_above(x, -1).apply(Binary::Kind::kOr, is_below(x, 1)).apply(Kind::kNot); }

std::vector<Operand*> expand_for_integers(Kind kind, Builder& builder, const Term& x) {
  if (kind == Kind::kRelu) return {x.apply(Binary::Kind::kMax, x.number(0))};
  if (kind != Kind::kBitwiseNot) return {};
  return {Term(builder, builder.constant(Tensor::scalar(int64_t{-1}).cast(x->dtype()))) - x};
}

}  // namespace

Unary Unary::of(Kind kind) { return {kind, describe(kind).alpha, describe(kind).beta}; }

std::string_view Unary::name() const { return describe(kind).name; }

void Unary::fields(Fields& field) {
  if (kind == Kind::kCelu || kind == Kind::kElu || kind == Kind::kLeakyRelu || kind == Kind::kSwish ||
      kind == Kind::kThresholdedRelu) {
    field("alpha", alpha);
  } else if (kind == Kind::kHardSigmoid || kind == Kind::kSelu) {
    field("alpha", alpha);
    field(kind == Kind::kSelu ? "gamma" : "beta", beta);
  } else if (kind == Kind::kShrink) {
    field("bias", beta);
    field("lambd", alpha);
  } else if (kind == Kind::kIsInf) {
    field("detect_negative", detect_negative);
    field("detect_positive", detect_positive);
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
  if (is_test(kind)) node.set_dtype(DType::kBool);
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
    value = apply_to_integer(*this, value, is_signed_type);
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
  const DType dtype = input_type(node, 0).dtype;
  if (kind == Kind::kRelu && is_integer(dtype)) node.require_opset(14);
  if (kind == Kind::kCelu && is_float(dtype) && dtype != DType::kFloat32) node.require_opset(NodeWriter::kNoOpset);
  if (kind == Kind::kIsInf && dtype == DType::kFloat16) node.require_opset(20);
  if (is_test(kind) && is_float(dtype) && size_of(dtype) == 1) node.require_opset(20);
}

std::vector<Operand*> Unary::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  if (is_integer(x->dtype())) return expand_for_integers(kind, builder, x);
  if (!is_float(x->dtype())) return {};
  if (is_test(kind) && is_small_float(x->dtype())) return {x.cast(DType::kFloat32).apply(*this)};
  switch (kind) {
    case Kind::kCelu:
      if (alpha <= 0) return {};
      return {alpha == 1 ? x.apply(Kind::kElu) : (x / alpha).apply(Kind::kElu) * alpha};
    case Kind::kGelu:
      return {spell_gelu(x, approximate)};
    case Kind::kHardSwish:
      return {x * x.apply(Unary{Kind::kHardSigmoid, describe(kind).alpha, describe(kind).beta})};
    case Kind::kIsInf:
      return {spell_is_inf(*this, x)};
    case Kind::kIsNaN:
      return {spell_is_nan(x)};
    case Kind::kMish:
      return {x * x.apply(Kind::kSoftplus).apply(Kind::kTanh)};
    case Kind::kSwish:
      return {x * (alpha == 1 ? x : x * alpha).apply(Kind::kSigmoid)};
    case Kind::kThresholdedRelu:
      return {is_above(x, alpha).select(x, x.number(0))};
    default:
      return {};
  }
}

}  // namespace edgewise::ops
