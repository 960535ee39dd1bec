// The normalisations over axes that an attribute chooses. The others are in channel_norms.cpp.

#include "ops/nn/normalization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/work.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

struct Moments {
  double mean = 0;
  double inverse_deviation = 0;
};

/// Gives the values a mean of 0 and a variance of 1, and returns what they had.
Moments standardize(std::span<double> values, double epsilon) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  const double inverse_deviation = 1 / std::sqrt(squares / count + epsilon);
  for (double& value : values) {
    value = (value - mean) * inverse_deviation;
  }
  return {mean, inverse_deviation};
}

bool is_all(const Operand& operand, double number) {
  if (!operand.fact().constant) return false;
  const std::vector<double> values = operand.fact().constant->to_doubles();
  return std::all_of(values.begin(), values.end(), [&](double value) { return value == number; });
}

}  // namespace

void LayerNorm::fields(Fields& field) {
  field("axis", axis);
  field("epsilon", epsilon);
  field("stash_type", stash_type);
}

Traits LayerNorm::traits() { return {.inputs = {2, 3}, .outputs = {1, 3}, .since_opset = 17}; }

void LayerNorm::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_dtype(1, node.dtype(0));
  if (node.has(2)) node.expect_dtype(2, node.dtype(0));
  if (!is_float(stash_type)) fail("'stash_type' must be a float type, but is {}", name_of(stash_type));
  for (size_t i = 1; i < node.output_count(); ++i) {
    node.set_dtype(stash_type, i);
  }
  const Shape& x = node.shape(0);
  Shape statistics = x;
  std::fill(statistics.begin() + static_cast<int64_t>(normalize_axis(axis, x.size())), statistics.end(), 1);
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_shape(i == 0 ? x : statistics, i);
  }
  expect_broadcasts_to(node.shape(1), x, "the scale");
  if (node.has(2)) expect_broadcasts_to(node.shape(2), x, "the bias");
}

void LayerNorm::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0 && node.output_count() == 1) return node.set_output(x);
  const Lanes lanes(x.extents(), normalize_axis(axis, x.rank()), x.rank());
  std::vector<double> values = x.to_doubles();
  std::vector<double> means(lanes.count());
  std::vector<double> inverse_deviations(lanes.count());
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    const Moments moments = standardize(std::span(values).subspan(lane * lanes.length, lanes.length), epsilon);
    means[lane] = moments.mean;
    inverse_deviations[lane] = moments.inverse_deviation;
  }
  const std::vector<double> scale = broadcast_to(node.input(1), x.extents()).to_doubles();
  const std::vector<double> bias =
      node.has(2) ? broadcast_to(node.input(2), x.extents()).to_doubles() : std::vector<double>(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = values[i] * scale[i] + bias[i];
  }
  node.set_doubles(values);
  if (node.output_count() > 1) node.set_doubles(means, 1);
  if (node.output_count() > 2) node.set_doubles(inverse_deviations, 2);
}

void LayerNorm::read(NodeReader& node) {
  if (node.output_count == 1) stash_type = DType::kFloat32;
}

std::vector<Operand*> LayerNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const std::vector<int64_t> axes = trailing_axes(axis, inputs[0]->shape());
  if (axes.empty()) return {};
  // With Pow, which is the spelling that other tools know for a LayerNorm.
  const Term x = widened(builder, inputs[0]);
  const Term mean = x.reduce(Reduce::Kind::kMean, axes);
  const Term centred = x - mean;
  const Term variance = centred.apply(Binary::Kind::kPow, x.number(2)).reduce(Reduce::Kind::kMean, axes);
  const Term deviation = (variance + epsilon).apply(Unary::Kind::kSqrt);
  Term y = (centred / deviation).cast(inputs[0]->dtype());
  if (!is_all(*inputs[1], 1)) y = y * Term(builder, inputs[1]);
  if (inputs.size() > 2 && inputs[2] != nullptr && !is_all(*inputs[2], 0)) y = y + Term(builder, inputs[2]);
  return {y, mean.cast(stash_type), deviation.apply(Unary::Kind::kReciprocal).cast(stash_type)};
}

void MeanVarianceNorm::fields(Fields& field) { field("axes", axes); }

Traits MeanVarianceNorm::traits() { return {.since_opset = 9}; }

void MeanVarianceNorm::infer(Inference& node) const {
  node.expect_float(0);
  normalize_axes(axes, node.rank(0));
  node.set_shape(node.shape(0));
}

void MeanVarianceNorm::read(NodeReader& node) {
  // As an experimental operator, it had a flag in place of the axes.
  const std::optional<FieldValue> across = node.opset < 9 ? node.take("across_channels") : std::nullopt;
  if (across && as_integer(*across, "across_channels") != 0) axes = {0, 1, 2, 3};
}

void MeanVarianceNorm::write(NodeWriter& node) const {
  bfloat16_needs(node);
  node.set("axes", axes);  // ONNX's checker does not know the default
}

std::vector<Operand*> MeanVarianceNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr double kLeastDeviation = 1e-9;
  const Shape* shape = inputs[0]->shape();
  if (axes.empty() && shape == nullptr) return {};
  const Spread spread = spread_over(widened(builder, inputs[0]), axes.empty() ? axes_from(0, shape->size()) : axes);
  return {(spread.centred / (spread.variance.apply(Unary::Kind::kSqrt) + kLeastDeviation)).cast(inputs[0]->dtype())};
}

void LocalResponseNorm::fields(Fields& field) {
  field("size", size);
  field("alpha", alpha);
  field("beta", beta);
  field("bias", bias);
}

Traits LocalResponseNorm::traits() { return {}; }

void LocalResponseNorm::infer(Inference& node) const {
  node.expect_float(0);
  if (size < 1) fail("'size' must be given and positive, but is {}", size);
  node.expect_rank(0, 2, kAnyNumber);
  node.set_shape(node.shape(0));
}

int64_t LocalResponseNorm::work(const Inference& node) const {
  return work_of_outputs(node, std::min(size, node.shape(0)[1].value()));
}

void LocalResponseNorm::eval(Evaluation& node) const {
  if (node.input(0).count() == 0) return node.set_output(node.input(0));
  const std::vector<double> x = node.input(0).to_doubles();
  const Lanes lanes(node.input(0).extents(), 1, 2);
  std::vector<double> y(x.size());
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    for (int64_t channel = 0; channel < lanes.length; ++channel) {
      const int64_t last = std::min(channel + size / 2, lanes.length - 1);
      double squares = 0;
      for (int64_t other = std::max<int64_t>(channel - (size - 1) / 2, 0); other <= last; ++other) {
        const double value = x[lanes.offset(lane, other)];
        squares += value * value;
      }
      const int64_t offset = lanes.offset(lane, channel);
      y[offset] = x[offset] / std::pow(bias + alpha * squares / static_cast<double>(size), beta);
    }
  }
  node.set_doubles(y);
}

void LocalResponseNorm::write(NodeWriter& node) { bfloat16_needs(node); }

}  // namespace edgewise::ops
