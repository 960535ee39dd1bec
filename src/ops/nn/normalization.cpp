#include "ops/nn/normalization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/reduction/reduce.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

/// Of an operator whose other inputs hold one number for each channel of x. A vector has one channel.
void infer_per_channel(const Inference& node) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    node.expect_float(i);
  }
  node.expect_rank(0, 1, kAnyNumber);
  node.set_shape(node.shape(0));
  const Dim channels = node.rank(0) > 1 ? node.shape(0)[1] : 1;
  for (size_t i = 1; i < node.input_count(); ++i) {
    node.expect_rank(i, 1, 1);
    Inference::expect_equal(node.shape(i)[0], channels, fmt::format("the length of input {} and the channels", i));
  }
}

/// Each lane is one channel of one image.
Lanes channel_lanes(const Tensor& x) { return {x.extents(), std::min<size_t>(x.rank(), 2), x.rank()}; }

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

Operand* build_standardized(Builder& builder, Operand* x, const std::vector<int64_t>& axes, float epsilon) {
  const Reduce mean = {.kind = Reduce::Kind::kMean};
  Operand* over = builder.constant(Tensor::list(axes));
  Operand* centred = builder.build(Binary{Binary::Kind::kSub}, {x, builder.build(mean, {x, over})});
  Operand* squares = builder.build(Binary{Binary::Kind::kPow}, {centred, builder.scalar(2, *x)});
  Operand* variance = builder.build(mean, {squares, over});
  Operand* padded = builder.build(Binary{Binary::Kind::kAdd}, {variance, builder.scalar(epsilon, *x)});
  return builder.build(Binary{Binary::Kind::kDiv}, {centred, builder.build(Unary::of(Unary::Kind::kSqrt), {padded})});
}

int64_t take_integer(NodeReader& node, std::string_view name, int64_t fallback) {
  const std::optional<FieldValue> value = node.take(name);
  return value ? as_integer(*value, name) : fallback;
}

}  // namespace

void BatchNorm::fields(Fields& field) { field("epsilon", epsilon); }

Traits BatchNorm::traits() { return {.inputs = {5, 5}}; }

void BatchNorm::infer(Inference& node) const { infer_per_channel(node); }

void BatchNorm::eval(Evaluation& node) const {
  std::vector<double> values = node.input(0).to_doubles();
  const std::vector<double> scale = node.input(1).to_doubles();
  const std::vector<double> bias = node.input(2).to_doubles();
  const std::vector<double> mean = node.input(3).to_doubles();
  const std::vector<double> variance = node.input(4).to_doubles();
  const int64_t channel_size = channel_lanes(node.input(0)).length;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / channel_size % scale.size();
    values[i] = (values[i] - mean[channel]) / std::sqrt(variance[channel] + epsilon) * scale[channel] + bias[channel];
  }
  node.set_doubles(values);
}

void BatchNorm::read(NodeReader& node) {
  node.take("consumed_inputs");
  node.take("momentum");
  // Between the opsets that have a flag for it, the outputs for the statistics are what asks for training.
  if (take_integer(node, "is_test", 1) == 0 || take_integer(node, "training_mode", 0) != 0 || node.output_count > 1) {
    fail("BatchNormalization in training mode is not supported; export the model in evaluation mode");
  }
  const Shape* scale = node.input(1).shape();
  if (take_integer(node, "spatial", 1) == 0 && scale != nullptr && scale->size() > 1) {
    fail("spatial=0 with parameters for each position ({}) is not supported; write it as Mul and Add",
         format_shape(*scale));
  }
}

void BatchNorm::write(NodeWriter& node) {
  for (const NodeWriter::Input& input : node.inputs) {
    if (input.operand->dtype() != node.inputs[0].operand->dtype()) node.require_opset(15);
  }
}

void LayerNorm::fields(Fields& field) {
  field("axis", axis);
  field("epsilon", epsilon);
}

Traits LayerNorm::traits() { return {.inputs = {2, 3}, .outputs = {1, 3}, .since_opset = 17}; }

void LayerNorm::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_dtype(1, node.dtype(0));
  if (node.has(2)) node.expect_dtype(2, node.dtype(0));
  for (size_t i = 1; i < node.output_count(); ++i) {
    node.set_dtype(DType::kFloat32, i);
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
  // The statistics are at least as precise as any stash type, so that shows only as the type of their outputs.
  const auto float32 = static_cast<int64_t>(DType::kFloat32);
  if (take_integer(node, "stash_type", float32) != float32 && node.output_count > 1) {
    fail("the mean and the inverse deviation are supported only in float32; set 'stash_type' to 1");
  }
}

std::vector<Operand*> LayerNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  Operand* x = inputs[0];
  if (x->shape() == nullptr && axis != -1) return {};
  const size_t rank = x->shape() != nullptr ? x->shape()->size() : 1;
  std::vector<int64_t> axes(rank - normalize_axis(axis, rank));
  std::iota(axes.begin(), axes.end(), -std::ssize(axes));

  // The squares would overflow a 16-bit float.
  const bool widen = is_small_float(x->dtype());
  Operand* y = build_standardized(builder, widen ? builder.build(Cast{DType::kFloat32}, {x}) : x, axes, epsilon);
  if (widen) y = builder.build(Cast{x->dtype()}, {y});
  if (!is_all(*inputs[1], 1)) y = builder.build(Binary{Binary::Kind::kMul}, {y, inputs[1]});
  const bool has_bias = inputs.size() > 2 && inputs[2] != nullptr && !is_all(*inputs[2], 0);
  return {has_bias ? builder.build(Binary{Binary::Kind::kAdd}, {y, inputs[2]}) : y};
}

void InstanceNorm::fields(Fields& field) { field("epsilon", epsilon); }

Traits InstanceNorm::traits() { return {.inputs = {3, 3}}; }

void InstanceNorm::infer(Inference& node) {
  node.expect_rank(0, 3, kAnyNumber);
  infer_per_channel(node);
}

void InstanceNorm::eval(Evaluation& node) const {
  std::vector<double> values = node.input(0).to_doubles();
  const std::vector<double> scale = node.input(1).to_doubles();
  const std::vector<double> bias = node.input(2).to_doubles();
  const int64_t channel_size = channel_lanes(node.input(0)).length;
  for (size_t first = 0; first < values.size(); first += channel_size) {
    const std::span<double> lane = std::span(values).subspan(first, channel_size);
    const size_t channel = first / channel_size % scale.size();
    standardize(lane, epsilon);
    for (double& value : lane) {
      value = value * scale[channel] + bias[channel];
    }
  }
  node.set_doubles(values);
}

void InstanceNorm::read(NodeReader& node) { node.take("consumed_inputs"); }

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

}  // namespace edgewise::ops
