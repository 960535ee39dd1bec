#include "ops/quantization/qlinear.hpp"

#include <array>

#include "ops/exchange.hpp"
#include "ops/nn/pool.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/quantization/coded_inputs.hpp"
#include "ops/quantization/linear.hpp"

namespace edgewise::ops {
namespace {

using Kind = QLinear::Kind;

struct Description {
  std::string_view name;
  Arity inputs;  // the least counts those before the first that may be left out
};

constexpr std::array<Description, kQLinearKinds> kDescriptions = {{
    {"com.microsoft.QLinearAdd", {2, 8}},
    {"com.microsoft.QLinearAveragePool", {2, 5}},
    {"com.microsoft.QLinearConcat", {5, kAnyNumber}},
    {"com.microsoft.QLinearGlobalAveragePool", {2, 5}},
    {"com.microsoft.QLinearLeakyRelu", {2, 5}},
    {"com.microsoft.QLinearMul", {2, 8}},
    {"com.microsoft.QLinearSigmoid", {2, 5}},
    {"com.microsoft.QLinearSoftmax", {2, 5}},
    {"com.microsoft.QLinearWhere", {9, 9}},
}};

/// The places that codes, a scale and a zero point take.
constexpr size_t kTriple = 3;

/// For the kinds that take one tensor.
Op float_operator(const QLinear& op) {
  switch (op.kind) {
    case Kind::kAveragePool:
      return Pool{.kind = PoolKind::kAverage, .window = op.window, .count_include_pad = op.count_include_pad};
    case Kind::kGlobalAveragePool:
      return GlobalPool{PoolKind::kAverage};
    case Kind::kLeakyRelu:
      return Unary{.kind = Unary::Kind::kLeakyRelu, .alpha = op.alpha};
    case Kind::kSoftmax:
      return Softmax{.axis = op.axis, .flatten = op.opset < 13 && op.axis != -1};
    default:
      return Unary::of(Unary::Kind::kSigmoid);
  }
}

}  // namespace

std::string_view QLinear::name() const { return kDescriptions[static_cast<size_t>(kind)].name; }

void QLinear::fields(Fields& field) {
  if (kind == Kind::kLeakyRelu) field("alpha", alpha);
  if (kind == Kind::kConcat || kind == Kind::kSoftmax) field("axis", axis);
  if (kind == Kind::kSoftmax) field("opset", opset);
  if (kind == Kind::kAveragePool) {
    window.fields(field);
    field("count_include_pad", count_include_pad);
  }
  if (kind == Kind::kAveragePool || kind == Kind::kGlobalAveragePool) field("channels_last", channels_last);
}

Traits QLinear::traits() const {
  return {.inputs = kDescriptions[static_cast<size_t>(kind)].inputs, .quant_role = QuantRole::kBoundary};
}

void QLinear::write(NodeWriter& node) const {
  // These have no default.
  if (kind == Kind::kConcat) node.set("axis", axis);
  if (kind == Kind::kSoftmax) node.set("opset", opset);
}

std::vector<Operand*> QLinear::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const CodedInputs given(builder, inputs);
  if (kind == Kind::kConcat) {
    std::vector<Term> parts;
    for (size_t index = 2; index < inputs.size(); index += kTriple) {
      parts.push_back(given.numbers(index));
    }
    return {given.codes(concat(parts, axis), 0, given[2]->dtype())};
  }
  if (kind == Kind::kWhere) {
    const Term where_true = given.numbers(1);
    return {given.codes(given[0].select(where_true, given.numbers(1 + kTriple)), 1 + 2 * kTriple, given[1]->dtype())};
  }
  if (channels_last && given[0]->shape() == nullptr) return {};
  const Term x = given.numbers(0);
  if (kind == Kind::kAdd || kind == Kind::kMul) {
    const Term y = x.apply(kind == Kind::kAdd ? Binary::Kind::kAdd : Binary::Kind::kMul, given.numbers(kTriple));
    return {given.codes(y, 2 * kTriple, given[0]->dtype())};
  }
  const auto compute = [&](const Term& numbers) { return numbers.apply(float_operator(*this)); };
  return {given.codes(channels_last ? with_channels_first(x, compute) : compute(x), kTriple, given[0]->dtype())};
}

std::string_view ContribBoundary::name() const {
  return quantizes ? "com.microsoft.QuantizeLinear" : "com.microsoft.DequantizeLinear";
}

Traits ContribBoundary::traits() { return {.inputs = {2, 3}, .quant_role = QuantRole::kBoundary}; }

std::vector<Operand*> ContribBoundary::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  return {builder.build(quantizes ? Op(Quantize{.axis = axis}) : Op(Dequantize{.axis = axis}), inputs)};
}

}  // namespace edgewise::ops
