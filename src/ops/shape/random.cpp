#include "ops/shape/random.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/math.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/shape/random_stream.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

/// How many equal steps from 0 to 1 the type holds exactly. A fraction that was rounded to it instead could reach 1.
double steps_below_one(DType dtype) {
  if (dtype == DType::kFloat64) return 0x1p53;
  if (dtype == DType::kFloat32) return 0x1p24;
  return dtype == DType::kFloat16 ? 0x1p11 : 0x1p8;
}

/// The running sums of the classes' weights, which are not normalised.
std::vector<double> summed_weights(std::span<const double> logits) {
  const double largest = *std::max_element(logits.begin(), logits.end());
  std::vector<double> sums;
  double sum = 0;
  for (const double logit : logits) {
    sum += logit == largest ? 1 : math::exp(static_cast<float>(logit - largest));
    sums.push_back(sum);
  }
  if (std::isnan(sum)) fail("the logits hold NaN");
  return sums;
}

}  // namespace

std::string_view RandomTensor::name() const {
  if (is_like_input) return is_normal ? "RandomNormalLike" : "RandomUniformLike";
  return is_normal ? "RandomNormal" : "RandomUniform";
}

void RandomTensor::fields(Fields& field) {
  field("dtype", dtype);
  if (!is_like_input) field("shape", shape);
  field(is_normal ? "mean" : "low", is_normal ? mean : low);
  field(is_normal ? "scale" : "high", is_normal ? scale : high);
  seed.fields(field);
}

Traits RandomTensor::traits() const {
  return {.inputs = is_like_input ? Arity{1, 1} : Arity{0, 0}, .is_unpredictable = true};
}

void RandomTensor::infer(Inference& node) const {
  const DType by_default = is_like_input ? node.dtype(0) : DType::kFloat32;
  const DType result = dtype != DType::kUnknown ? dtype : by_default;
  if (!is_float(result)) fail("{} needs a float type in the attribute 'dtype', not {}", name(), name_of(result));
  node.set_dtype(result);
  node.set_shape(is_like_input ? node.shape(0) : shape_of(shape));
}

void RandomTensor::eval(Evaluation& node) const {
  RandomStream stream(seed);
  const double steps = steps_below_one(node.output_dtype());
  const double width = static_cast<double>(high) - low;
  std::vector<double> values(count_elements(node.output_extents()));
  for (double& value : values) {
    value = is_normal ? mean + scale * stream.normal() : low + width * (std::floor(stream.uniform() * steps) / steps);
  }
  node.set_doubles(values);
}

void RandomTensor::read(NodeReader& node) {
  if (!is_like_input && !node.take("shape")) fail("the attribute 'shape' is missing");
  seed.read(node);
}

void RandomTensor::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  if (dtype == DType::kBfloat16) node.require_opset(22);
  if (!is_like_input) node.set("shape", shape);
  seed.write(node);
}

void Bernoulli::fields(Fields& field) {
  field("dtype", dtype);
  seed.fields(field);
}

Traits Bernoulli::traits() { return {.since_opset = 15, .is_unpredictable = true}; }

void Bernoulli::read(NodeReader& node) { seed.read(node); }

void Bernoulli::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  seed.write(node);
}

std::vector<Operand*> Bernoulli::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  if (x->dtype() == DType::kUnknown) return {};
  const Term chances = is_small_float(x->dtype()) ? x.cast(DType::kFloat32) : x;
  const Term draws = chances.apply(RandomTensor{.is_like_input = true, .seed = seed});
  return {draws.apply(Binary::Kind::kLess, chances).cast(dtype != DType::kUnknown ? dtype : x->dtype())};
}

void Multinomial::fields(Fields& field) {
  field("dtype", dtype);
  field("sample_size", sample_size);
  seed.fields(field);
}

Traits Multinomial::traits() { return {.since_opset = 7, .is_unpredictable = true}; }

void Multinomial::infer(Inference& node) const {
  node.expect_float(0);
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    fail("the attribute 'dtype' must be int32 or int64, but is {}", name_of(dtype));
  }
  if (sample_size < 0) fail("the attribute 'sample_size' must not be negative, but is {}", sample_size);
  node.output().type = {dtype, Shape{Dim::unknown(), sample_size}};  // stands if the input's rank is unknown
  node.expect_rank(0, 2, 2);
  if (node.shape(0)[1] == 0) fail("there is no class to draw");
  node.set_shape({node.shape(0)[0], sample_size});
}

void Multinomial::eval(Evaluation& node) const {
  RandomStream stream(seed);
  const std::vector<double> logits = node.input(0).to_doubles();
  const size_t classes = node.input(0).extents()[1];
  std::vector<int64_t> drawn;
  drawn.reserve(count_elements(node.output_extents()));
  for (size_t first = 0; first < logits.size(); first += classes) {
    const std::vector<double> sums = summed_weights(std::span(logits).subspan(first, classes));
    for (int64_t i = 0; i < sample_size; ++i) {
      drawn.push_back(std::upper_bound(sums.begin(), sums.end() - 1, stream.uniform() * sums.back()) - sums.begin());
    }
  }
  node.set_integers(drawn);
}

void Multinomial::read(NodeReader& node) { seed.read(node); }

void Multinomial::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  seed.write(node);
}

}  // namespace edgewise::ops
