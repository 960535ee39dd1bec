#include "ops/quantization/products.hpp"

#include "base/error.hpp"
#include "ops/composite.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/quantization/coded_inputs.hpp"
#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/quantization/linear.hpp"

namespace edgewise::ops {
namespace {

/// The inputs that all of the QLinear products start with.
enum Input : size_t { kData, kDataScale, kDataZeroPoint, kWeights, kWeightScale, kWeightZeroPoint };

Traits product_traits(Arity inputs, int since_opset) {
  return {.inputs = inputs, .since_opset = since_opset, .quant_role = QuantRole::kBoundary};
}

template <class Product>
void eval_in_integers(Product product, Evaluation& node) {
  product.sums_integers = true;
  eval_by_expansion(product, node);
}

/// A layer has one constant scale for its input, and constant ones by channel for its weights.
bool suits_layer(const CodedInputs& given) {
  for (const size_t index : {kDataScale, kDataZeroPoint, kWeightScale, kWeightZeroPoint}) {
    const std::optional<Tensor>& constant = given[index]->fact().constant;
    if (!constant || (constant->count() != 1 && (index < kWeights || constant->rank() > 1))) return false;
  }
  return true;
}

Term integer_product(const Op& op, const CodedInputs& given, const Term& data, const Term& weights) {
  return data.apply(op, {weights, given[kDataZeroPoint], given[kWeightZeroPoint]});
}

/// One multiplier takes the sums to the steps of the result, whose scale is at `index`.
Term requantized(const Term& sums, const Term& sum_scale, const CodedInputs& given, size_t index) {
  given.expect_single(index);
  const Term steps = sums.cast(DType::kFloat32) * (sum_scale / given.scale(index));
  Operand* zero_point = given.optional(index + 1);
  return steps.apply(Quantize{}, {steps.number(1), zero_point});
}

/// For 8-bit floats, whose parameters may have any shape that broadcasts.
Term float8_numbers(const CodedInputs& given, size_t index, size_t later_axes) {
  return (given[index].cast(DType::kFloat32) - given.scale(index + 2, later_axes)) * given.scale(index + 1, later_axes);
}

Term int32_bias(const CodedInputs& given, size_t index) {
  if (given[index]->dtype() != DType::kInt32) {
    fail("input {} must be int32, but is {}", index, name_of(given[index]->dtype()));
  }
  return given[index];
}

}  // namespace

void QLinearConv::fields(Fields& field) {
  conv.fields(field);
  if (is_contrib) field("channels_last", channels_last);
}

Traits QLinearConv::traits() const { return product_traits({8, 9}, is_contrib ? 1 : 10); }

void QLinearConv::eval(Evaluation& node) const { eval_in_integers(*this, node); }

Dim QLinearConv::macs(const Inference& node) const { return macs_by_expansion(*this, node); }

std::vector<Operand*> QLinearConv::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr size_t kResultScale = 6;
  constexpr size_t kBias = 8;
  const CodedInputs given(builder, inputs);
  if (channels_last) {
    if (given[kData]->shape() == nullptr) return {};
    return {with_channels_first(given[kData], [&](const Term& planar) {
      return planar.apply(QLinearConv{.conv = conv}, {inputs.begin() + 1, inputs.end()});
    })};
  }
  given.expect_single(kDataScale);
  const bool has_bias = given.optional(kBias) != nullptr;
  const Shape* weights = given[kWeights]->shape();
  if ((sums_integers || !suits_layer(given)) && weights != nullptr && weights->size() > 2) {
    const size_t spatial_axes = weights->size() - 2;
    Term sums = integer_product(ConvInteger{conv}, given, given[kData], given[kWeights]);
    if (has_bias) {
      Extents column(1 + spatial_axes, 1);
      column.front() = -1;
      sums = sums + int32_bias(given, kBias).reshape(column);
    }
    return {requantized(sums, given.scale(kDataScale) * given.scale(kWeightScale, spatial_axes), given, kResultScale)};
  }
  const Term x = given.numbers(kData);
  std::vector<Operand*> parameters = {given.numbers_along(kWeights, 0)};
  if (has_bias) {
    const Term sum_scale = given.scale(kDataScale) * given.scale(kWeightScale);
    parameters.push_back(int32_bias(given, kBias).apply(Dequantize{.axis = 0}, {sum_scale}));
  }
  return {given.codes(x.apply(conv, parameters), kResultScale, DType::kUint8)};
}

Traits QLinearMatMul::traits() { return product_traits({8, 8}, 10); }

void QLinearMatMul::eval(Evaluation& node) const { eval_in_integers(*this, node); }

void QLinearMatMul::write(NodeWriter& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (is_small_float(input_type(node, i).dtype)) node.require_opset(21);
  }
}

Dim QLinearMatMul::macs(const Inference& node) const { return macs_by_expansion(*this, node); }

std::vector<Operand*> QLinearMatMul::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr size_t kResultScale = 6;
  const CodedInputs given(builder, inputs);
  if (is_float(given[kData]->dtype()) || is_float(given[kWeights]->dtype())) {
    const auto numbers = [&](size_t index, size_t later_axes, int64_t axis) {
      return is_float(given[index]->dtype()) ? float8_numbers(given, index, later_axes)
                                             : given.numbers_along(index, axis);
    };
    const Term a = numbers(kData, 1, -2);
    return {given.codes(a.matmul(numbers(kWeights, 0, -1)), kResultScale, DType::kUint8)};
  }
  // A vector has no rows or columns to give scales to.
  const auto is_vector = [&](size_t index) { return given[index]->shape() && given[index]->shape()->size() == 1; };
  if (is_vector(kData) || is_vector(kWeights)) given.expect_single(kDataScale);
  if (is_vector(kWeights)) given.expect_single(kWeightScale);

  if (sums_integers || !suits_layer(given)) {
    const Term sums = integer_product(MatMulInteger{}, given, given[kData], given[kWeights]);
    const Term row_scale = given.scale(kDataScale, 1);
    return {requantized(sums, row_scale * given.scale(kWeightScale), given, kResultScale)};
  }
  const Term a = given.numbers(kData);
  return {given.codes(a.matmul(given.numbers_along(kWeights, -1)), kResultScale, DType::kUint8)};
}

void QGemm::fields(Fields& field) {
  field("alpha", alpha);
  field("transA", trans_a);
  field("transB", trans_b);
}

Traits QGemm::traits() { return product_traits({6, 9}, 1); }

void QGemm::eval(Evaluation& node) const { eval_in_integers(*this, node); }

Dim QGemm::macs(const Inference& node) const { return macs_by_expansion(*this, node); }

std::vector<Operand*> QGemm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr size_t kAddend = 6;
  constexpr size_t kResultScale = 7;
  const CodedInputs given(builder, inputs);
  given.expect_single(kDataScale);
  const bool has_addend = given.optional(kAddend) != nullptr;
  const bool gives_codes = given.optional(kResultScale) != nullptr;
  const auto sum_scale = [&] { return given.scale(kDataScale) * alpha * given.scale(kWeightScale); };

  if (sums_integers || !suits_layer(given)) {
    const Term a = trans_a ? given[kData].transpose({1, 0}) : given[kData];
    const Term b = trans_b ? given[kWeights].transpose({1, 0}) : given[kWeights];
    Term sums = integer_product(MatMulInteger{}, given, a, b);
    if (has_addend) sums = sums + int32_bias(given, kAddend);
    if (gives_codes) return {requantized(sums, sum_scale(), given, kResultScale)};
    const Term scale = sum_scale();
    return {sums.cast(DType::kFloat32) * scale};
  }
  const Term a = given.numbers(kData);
  std::vector<Operand*> parameters = {given.numbers_along(kWeights, trans_b ? 0 : 1)};
  if (has_addend) {
    const Term scale = sum_scale();
    parameters.push_back(int32_bias(given, kAddend).cast(DType::kFloat32) * scale);
  }
  const Term y = a.apply(Gemm{.alpha = alpha, .trans_a = trans_a, .trans_b = trans_b}, parameters);
  return {gives_codes ? given.codes(y, kResultScale, DType::kUint8) : y};
}

Traits MatMulIntegerToFloat::traits() { return product_traits({4, 7}, 1); }

std::vector<Operand*> MatMulIntegerToFloat::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const CodedInputs given(builder, inputs);
  const Term sums = given[0].apply(MatMulInteger{}, {given[1], given.optional(4), given.optional(5)});
  // As in the Mul that it was fused from, a vector of scales runs along the columns for either factor.
  const Term data_scale = given.scale(2);
  const Term scale = data_scale * given.scale(3);
  const Term y = (sums.cast(DType::kFloat32) * scale).cast(given[2]->dtype());
  return {given.optional(6) != nullptr ? y + given[6] : y};
}

Traits DynamicQuantizeMatMul::traits() { return product_traits({3, 5}, 1); }

std::vector<Operand*> DynamicQuantizeMatMul::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const CodedInputs given(builder, inputs);
  const std::vector<Operand*> a = builder.build_all(DynamicQuantize{}, {given[0]}, 3);
  return MatMulIntegerToFloat{}.expand(builder,
                                       {a[0], given[1], a[1], given[2], a[2], given.optional(3), given.optional(4)});
}

}  // namespace edgewise::ops
