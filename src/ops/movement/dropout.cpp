#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/identity.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/shape/random_stream.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kRatio, kTraining };

constexpr double kDefaultRatio = 0.5;

bool is_zero(const std::optional<Tensor>& constant) {
  return constant && constant->to_doubles() == std::vector<double>{0};
}

bool is_known_to_train(const Inference& node) {
  const auto is_set = [&](Input input) { return node.input(input).constant && !is_zero(node.input(input).constant); };
  return node.has(kTraining) && is_set(kTraining) && (!node.has(kRatio) || is_set(kRatio));
}

/// The share of the elements to drop.
double ratio_of(const Evaluation& node) {
  if (!node.has(kTraining) || is_zero(node.input(kTraining))) return 0;
  const double ratio = node.has(kRatio) ? node.input(kRatio).to_doubles().front() : kDefaultRatio;
  if (ratio >= 0 && ratio < 1) return ratio;
  fail("the ratio must be at least 0 and below 1, but is {}", ratio);
}

}  // namespace

void Dropout::fields(Fields& field) {
  seed.fields(field);
  field("may_train", may_train);
}

Traits Dropout::traits() const { return {.inputs = {1, 3}, .outputs = {1, 2}, .is_unpredictable = may_train}; }

void Dropout::infer(Inference& node) const {
  node.expect_float(kData);
  if (node.has(kRatio)) {
    node.expect_float(kRatio);
    expect_one_number(node, kRatio, "the ratio");
  }
  if (node.has(kTraining)) {
    node.expect_dtype(kTraining, DType::kBool);
    expect_one_number(node, kTraining, "training_mode");
  }
  if (!may_train && is_known_to_train(node)) fail("Dropout is in training mode, which needs the attribute may_train");
  if (node.output_count() > 1) node.set_dtype(DType::kBool, 1);
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_shape(node.shape(kData), i);
  }
}

void Dropout::eval(Evaluation& node) const {
  const double ratio = ratio_of(node);
  if (ratio == 0) {
    node.set_output(node.input(kData));
    if (node.output_count() > 1) node.set_output(broadcast_to(Tensor::scalar(true), node.output_extents(1)), 1);
    return;
  }
  RandomStream stream(seed);
  std::vector<double> values = node.input(kData).to_doubles();
  std::vector<int64_t> mask;
  for (double& value : values) {
    const bool is_kept = stream.uniform() >= ratio;
    value *= is_kept ? 1 / (1 - ratio) : 0;
    mask.push_back(is_kept ? 1 : 0);
  }
  node.set_doubles(values);
  if (node.output_count() > 1) node.set_integers(mask, 1);
}

void Dropout::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (node.opset < 7) node.take("is_test");  // exporters left it unset in models that were meant for inference
  if (node.opset < 12) node.move_to_input("ratio", kRatio);
  seed.read(node);
  const auto is_off = [&](Input input) { return node.has(input) && is_zero(node.input(input).fact().constant); };
  may_train = node.has(kTraining) && !is_off(kTraining) && !is_off(kRatio);
}

void Dropout::write(NodeWriter& node) const {
  carried_type_needs(node, 22);
  if (first_opset_with(input_type(node, kRatio).dtype) > 1) node.require_opset(22);
  if (node.output_count > 1) node.require_opset(10);  // before, the mask was a float
  node.remove("may_train");
  seed.write(node);
  if (node.opset >= 12) return;
  if (may_train || (node.has(kTraining) && node.constant(kTraining) == nullptr)) return node.require_opset(12);
  node.remove("seed");
  node.move_to_attribute(kRatio, "ratio", 12, /*scalar=*/true);
  if (node.has(kTraining)) node.inputs[kTraining] = {};
}

}  // namespace edgewise::ops
