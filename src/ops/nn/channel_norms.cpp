// The normalisations whose scale and bias have a number for each channel.

#include <cmath>

#include "base/error.hpp"
#include "ops/composite.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kX, kScale, kBias, kMean, kVariance };

constexpr size_t kTrainingOutputs = 3;

void expect_floats(const Inference& node) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    node.expect_float(i);
  }
}

/// The inputs after x are lists with a number for each of `what`.
void expect_parameters(const Inference& node, const Dim& length, std::string_view what) {
  for (size_t i = kScale; i < node.input_count(); ++i) {
    node.expect_rank(i, 1, 1);
    Inference::expect_equal(node.shape(i)[0], length, fmt::format("the length of input {} and the {}", i, what));
    // The channels may be open.
    Inference::expect_equal(node.shape(i)[0], node.shape(kScale)[0], fmt::format("the lengths of inputs {} and 1", i));
  }
}

int64_t take_integer(NodeReader& node, std::string_view name, int64_t fallback) {
  const std::optional<FieldValue> value = node.take(name);
  return value ? as_integer(*value, name) : fallback;
}

Term filled_list(Builder& builder, int64_t length, double value, DType dtype) {
  return {builder, builder.constant(Tensor::from_doubles(dtype, {length}, std::vector<double>(length, value)))};
}

/// Before opset 9, `spatial = 0` gave every position parameters of its own. That is plain arithmetic, which goes in
/// front of a node that then changes nothing.
void read_parameters_per_position(BatchNorm& op, NodeReader& node) {
  const Dim& channels = node.input(kScale).shape()->front();
  if (op.training_mode || !channels.is_static()) {
    fail("spatial=0 is supported only in evaluation mode, and with a fixed number of channels");
  }
  check_stated_count(channels.value(), "channels");
  const auto input = [&](size_t index) { return Term(node.builder, &node.input(index)); };
  const Term factor = input(kScale) / (input(kVariance) + op.epsilon).apply(Unary::Kind::kSqrt);
  const Term y = input(kX) * factor + (input(kBias) - input(kMean) * factor);
  const Term ones = filled_list(node.builder, channels.value(), 1, y->dtype());
  const Term zeros = filled_list(node.builder, channels.value(), 0, y->dtype());
  node.inputs = {y, ones, zeros, zeros, ones};
  op.epsilon = 0;
}

}  // namespace

void BatchNorm::fields(Fields& field) {
  field("epsilon", epsilon);
  field("momentum", momentum);
  field("training_mode", training_mode);
}

Traits BatchNorm::traits() const {
  return {.inputs = {5, 5}, .outputs = training_mode ? Arity{kTrainingOutputs, 5} : Arity{1, 1}};
}

void BatchNorm::infer(Inference& node) {
  expect_floats(node);
  for (size_t i = 1; i < node.output_count(); ++i) {
    node.set_dtype(node.dtype(kMean), i);
  }
  if (!node.input(kX).type.shape) return expect_parameters(node, product(node.shape(kScale)), "channels");
  node.expect_rank(kX, 1, kAnyNumber);
  const Dim channels = node.rank(kX) > 1 ? node.shape(kX)[1] : 1;
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_shape(i == 0 ? node.shape(kX) : Shape{channels}, i);
  }
  expect_parameters(node, channels, "channels");
}

void BatchNorm::eval(Evaluation& node) const {
  if (training_mode) return eval_by_expansion(*this, node);
  const Tensor& x = node.input(kX);
  std::vector<double> values = x.to_doubles();
  const std::vector<double> scale = node.input(kScale).to_doubles();
  const std::vector<double> bias = node.input(kBias).to_doubles();
  const std::vector<double> mean = node.input(kMean).to_doubles();
  const std::vector<double> variance = node.input(kVariance).to_doubles();
  const int64_t channel_size = Lanes(x.extents(), std::min<size_t>(x.rank(), 2), x.rank()).length;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / channel_size % scale.size();
    values[i] = (values[i] - mean[channel]) / std::sqrt(variance[channel] + epsilon) * scale[channel] + bias[channel];
  }
  node.set_doubles(values);
}

void BatchNorm::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  const bool is_test = take_integer(node, "is_test", node.output_count == 1 ? 1 : 0) != 0;
  // Between the opsets that have a flag for it, the outputs for the statistics are what asks for training.
  if (node.opset < 14) training_mode = !is_test;
  if (node.opset < 14 && is_test) node.output_count = 1;
  if (training_mode) {
    node.output_count = std::max(node.output_count, kTrainingOutputs);
  } else {
    momentum = BatchNorm{}.momentum;
  }
  const Shape* scale = node.input(kScale).shape();
  if (take_integer(node, "spatial", 1) == 0 && scale != nullptr && scale->size() > 1) {
    read_parameters_per_position(*this, node);
  }
}

void BatchNorm::write(NodeWriter& node) const {
  bfloat16_needs(node, 14);
  if (training_mode) node.require_opset(node.output_count == kTrainingOutputs ? 14 : NodeWriter::kNoOpset);
  for (const NodeWriter::Input& input : node.inputs) {
    if (input.operand->dtype() != node.inputs[kX].operand->dtype()) node.require_opset(15);
  }
}

std::vector<Operand*> BatchNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* shape = inputs[kX]->shape();
  if (!training_mode || shape == nullptr) return {};
  std::vector<int64_t> axes = axes_from(0, shape->size());
  std::erase(axes, 1);
  const Spread spread = spread_over(widened(builder, inputs[kX]), axes);
  const Term mean = spread.mean.reshape({-1}).cast(inputs[kMean]->dtype());
  const Term variance = spread.variance.reshape({-1}).cast(inputs[kMean]->dtype());
  const auto running = [&](Operand* before, const Term& now) {
    return Term(builder, before).cast(now->dtype()) * momentum + now * (1.0 - momentum);
  };
  return {builder.build(BatchNorm{epsilon}, {inputs[kX], inputs[kScale], inputs[kBias], mean, variance}),
          running(inputs[kMean], mean), running(inputs[kVariance], variance), mean, variance};
}

void InstanceNorm::fields(Fields& field) { field("epsilon", epsilon); }

Traits InstanceNorm::traits() { return {.inputs = {3, 3}}; }

void InstanceNorm::infer(Inference& node) {
  expect_floats(node);
  node.expect_rank(kX, 3, kAnyNumber);
  node.set_shape(node.shape(kX));
  expect_parameters(node, node.shape(kX)[1], "channels");
}

void InstanceNorm::write(NodeWriter& node) { bfloat16_needs(node, 22); }

std::vector<Operand*> InstanceNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (inputs[kX]->shape() == nullptr) return {};
  const size_t rank = inputs[kX]->shape()->size();
  const Term x = widened(builder, inputs[kX]);
  const auto parameter = [&](size_t index) {
    return along_axis(Term(builder, inputs[index]).cast(x->dtype()), 1, rank);
  };
  const Spread spread = spread_over(x, axes_from(2, rank));
  const Term factor = parameter(kScale) / (spread.variance + epsilon).apply(Unary::Kind::kSqrt);
  return {(spread.centred * factor + parameter(kBias)).cast(inputs[kX]->dtype())};
}

void GroupNorm::fields(Fields& field) {
  field("num_groups", num_groups);
  field("epsilon", epsilon);
  field("per_group", per_group);
}

Traits GroupNorm::traits() { return {.inputs = {3, 3}, .since_opset = 21}; }

void GroupNorm::infer(Inference& node) const {
  node.expect_float(kX);
  node.expect_dtype(kScale, node.dtype(kX));
  node.expect_dtype(kBias, node.dtype(kX));
  if (num_groups < 1) fail("'num_groups' must be given and positive, but is {}", num_groups);
  check_stated_count(num_groups, "groups");
  node.expect_rank(kX, 2, kAnyNumber);
  const Dim& channels = node.shape(kX)[1];
  if (channels.is_static() && (channels == 0 || channels.value() % num_groups != 0)) {
    fail("{} channels cannot be split into {} groups", channels.value(), num_groups);
  }
  node.set_shape(node.shape(kX));
  expect_parameters(node, per_group ? num_groups : channels, per_group ? "groups" : "channels");
}

void GroupNorm::read(NodeReader& node) {
  node.take("stash_type");  // the statistics are in float32 at least
  // ONNX withdrew the first form, and some exporters wrote the second under the older opset.
  const Shape* scale = node.input(kScale).shape();
  per_group = node.opset < 21 && (scale == nullptr || !differs(product(*scale), num_groups));
}

void GroupNorm::write(NodeWriter& node) const {
  if (per_group) node.require_opset(NodeWriter::kNoOpset);
}

std::vector<Operand*> GroupNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[kX]);
  const auto normalize = [&](Operand* scale, Operand* bias) {
    return x.reshape({0, num_groups, -1}).apply(InstanceNorm{epsilon}, {scale, bias}).reshape(x.sizes());
  };
  if (per_group) return {normalize(inputs[kScale], inputs[kBias])};
  if (x->shape() == nullptr) return {};
  const auto parameter = [&](size_t index) { return along_axis({builder, inputs[index]}, 1, x->shape()->size()); };
  const Term ones = filled_list(builder, num_groups, 1, x->dtype());
  const Term zeros = filled_list(builder, num_groups, 0, x->dtype());
  const Term scaled = normalize(ones, zeros) * parameter(kScale);
  return {scaled + parameter(kBias)};
}

}  // namespace edgewise::ops
