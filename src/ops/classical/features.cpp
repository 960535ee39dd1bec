#include "ops/classical/features.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

// In the order of Normalizer::Norm.
constexpr std::array<std::string_view, 3> kNormNames = {"MAX", "L1", "L2"};
constexpr std::array<Reduce::Kind, 3> kNormKinds = {Reduce::Kind::kMax, Reduce::Kind::kL1, Reduce::Kind::kL2};

bool is_vector(const Operand& x) { return x.shape() != nullptr && x.shape()->size() == 1; }

/// The list as a constant of the type of x, which broadcasts to it.
Term by_feature(Builder& builder, const Term& x, const Tensor& list, std::string_view name) {
  if (list.count() == 0) fail("an input of {} needs the attribute '{}'", name_of(x->dtype()), name);
  if (list.count() > 1 && x->shape() != nullptr) {
    if (rank_of(x) < 1 || rank_of(x) > 2) {
      fail("a list in '{}' needs an input of 1 or 2 axes, not of the shape {}", name, format_shape(*x->shape()));
    }
    Inference::expect_equal(x->shape()->back(), list.count(),
                            fmt::format("the features and the entries of '{}'", name));
  }
  return {builder, builder.constant((list.count() == 1 ? list.reshaped({}) : list).cast(x->dtype()))};
}

}  // namespace

// ONNX's shape inference keeps a vector a vector, unlike every runtime. Of a row they all say the same.
void ArrayFeatureExtractor::read(NodeReader& node) {
  if (is_vector(node.input(0))) node.set_input(0, Term(node.builder, &node.input(0)).unsqueeze({0}));
}

std::vector<Operand*> ArrayFeatureExtractor::expand(Builder& builder, const std::vector<Operand*>& inputs) {
  const Operands given(builder, inputs);
  if (given[0]->shape() == nullptr) return {};
  const Term rows = is_vector(*inputs[0]) ? given[0].unsqueeze({0}) : given[0];
  const Term features = is_vector(*inputs[1]) ? given[1] : given[1].reshape(Extents{-1});
  return {rows.apply(Gather{.axis = -1}, {features})};
}

std::vector<Operand*> Binarizer::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x = Operands(builder, inputs)[0];
  const Term numbers = is_float(x->dtype()) ? x : x.cast(DType::kFloat64);
  return {numbers.apply(Binary::Kind::kGreater, numbers.number(threshold)).cast(x->dtype())};
}

void Imputer::fields(Fields& field) {
  field("imputed_value_floats", imputed_value_floats);
  field("imputed_value_int64s", imputed_value_int64s);
  field("replaced_value_float", replaced_value_float);
  field("replaced_value_int64", replaced_value_int64);
}

std::vector<Operand*> Imputer::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x = Operands(builder, inputs)[0];
  if (!is_float(x->dtype())) {
    Operand* mark = builder.constant(Tensor::scalar(replaced_value_int64));
    const Term is_missing = x.cast(DType::kInt64).apply(Binary::Kind::kEqual, mark);
    return {is_missing.select(by_feature(builder, x, Tensor::list(imputed_value_int64s), "imputed_value_int64s"), x)};
  }
  const Term is_missing = std::isnan(replaced_value_float)
                              ? x.apply(Unary::Kind::kIsNaN)
                              : x.apply(Binary::Kind::kEqual, x.number(replaced_value_float));
  return {is_missing.select(by_feature(builder, x, Tensor::list(imputed_value_floats), "imputed_value_floats"), x)};
}

void Normalizer::fields(Fields& field) { field("norm", norm, kNormNames); }

std::vector<Operand*> Normalizer::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands given(builder, inputs);
  const Term x = (given.have_ranks() ? given.of_rank(0, "X", 1, 2) : given[0]).cast(DType::kFloat32);
  const Term norms = x.reduce(kNormKinds.at(static_cast<size_t>(norm)), {-1});
  const Term is_zero = norms.apply(Binary::Kind::kEqual, x.number(0));
  return {x / is_zero.select(x.number(1), norms)};
}

void Scaler::fields(Fields& field) {
  field("offset", offset);
  field("scale", scale);
}

std::vector<Operand*> Scaler::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term given = Operands(builder, inputs)[0];
  const Term x = given->dtype() == DType::kFloat64 ? given : given.cast(DType::kFloat32);
  const Term centred = offset.empty() ? x : x - by_feature(builder, x, Tensor::list(offset), "offset");
  const Tensor factors = scale.empty() ? Tensor::scalar(1.0F) : Tensor::list(scale);
  return {(centred * by_feature(builder, x, factors, "scale")).cast(DType::kFloat32)};
}

}  // namespace edgewise::ops
