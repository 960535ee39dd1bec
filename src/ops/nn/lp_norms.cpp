#include "ops/nn/lp_norms.hpp"

#include <cmath>

#include "base/error.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/nn/pool.hpp"

namespace edgewise::ops {
namespace {

void check_exponent(float p) {
  if (!(p > 0 && p < 0x1p31F)) fail("'p' must be positive and finite, but is {}", p);
}

void write_exponent(NodeWriter& node, float p) {
  bfloat16_needs(node, 22);
  if (p != std::floor(p)) return node.require_opset(NodeWriter::kNoOpset);
  if (node.has_attribute("p")) node.set("p", static_cast<int64_t>(p));
}

Term powers(const Term& x, double p) {
  if (p == 2) return x * x;
  const Term magnitudes = x.apply(Unary::Kind::kAbs);
  return p == 1 ? magnitudes : magnitudes.apply(Binary::Kind::kPow, x.number(p));
}

Term root(const Term& x, double p) {
  if (p == 2) return x.apply(Unary::Kind::kSqrt);
  return p == 1 ? x : x.apply(Binary::Kind::kPow, x.number(1 / p));
}

}  // namespace

void LpPool::fields(Fields& field) {
  window.fields(field);
  field("p", p);
}

Traits LpPool::traits() { return {}; }

void LpPool::infer(Inference& node) const {
  check_exponent(p);
  Pool{PoolKind::kAverage, window}.infer(node);
}

void LpPool::write(NodeWriter& node) const {
  window.write(node);
  drop_idle_attributes(window, node);
  node.attribute_needs("dilations", 18);
  node.attribute_needs("ceil_mode", 18);
  write_exponent(node, p);
}

std::vector<Operand*> LpPool::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Pool average = {.kind = PoolKind::kAverage, .window = window.without_ceil_mode(), .count_include_pad = true};
  const Term sums = powers(widened(builder, inputs[0]), p).apply(average) * count_elements(window.kernel_shape);
  return {root(sums, p).cast(inputs[0]->dtype())};
}

void GlobalLpPool::fields(Fields& field) { field("p", p); }

Traits GlobalLpPool::traits() { return {}; }

void GlobalLpPool::infer(Inference& node) const {
  check_exponent(p);
  GlobalPool{PoolKind::kAverage}.infer(node);
}

void GlobalLpPool::write(NodeWriter& node) const { write_exponent(node, p); }

std::vector<Operand*> GlobalLpPool::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* shape = inputs[0]->shape();
  if (shape == nullptr) return {};
  const Term sums = powers(widened(builder, inputs[0]), p).reduce(Reduce::Kind::kSum, axes_from(2, shape->size()));
  return {root(sums, p).cast(inputs[0]->dtype())};
}

void LpNorm::fields(Fields& field) {
  field("axis", axis);
  field("p", p);
}

Traits LpNorm::traits() { return {}; }

void LpNorm::infer(Inference& node) const {
  node.expect_float(0);
  if (p != 1 && p != 2) fail("'p' must be 1 or 2, but is {}", p);
  normalize_axis(axis, node.rank(0));
  node.set_shape(node.shape(0));
}

void LpNorm::write(NodeWriter& node) { bfloat16_needs(node, 22); }

std::vector<Operand*> LpNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x = widened(builder, inputs[0]);
  const auto exponent = static_cast<double>(p);
  const Term norm = root(powers(x, exponent).reduce(Reduce::Kind::kSum, {axis}), exponent);
  // Dividing by infinity gives zeros, also of numbers whose squares were too small to count. Adding keeps a NaN.
  const Term is_positive = norm.apply(Binary::Kind::kGreater, x.number(0));
  const Term divisor = is_positive.select(norm, x.number(std::numeric_limits<double>::infinity()) + norm);
  return {(x / divisor).cast(inputs[0]->dtype())};
}

void RmsNorm::fields(Fields& field) {
  field("axis", axis);
  field("epsilon", epsilon);
}

Traits RmsNorm::traits() { return {.inputs = {2, 2}, .since_opset = 23}; }

void RmsNorm::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_float(1);
  node.set_dtype(node.dtype(1));
  normalize_axis(axis, node.rank(0));
  node.set_shape(node.shape(0));
  expect_broadcasts_to(node.shape(1), node.shape(0), "the scale");
}

void RmsNorm::read(NodeReader& node) {
  node.take("stash_type");  // the mean is in float32 at least
}

std::vector<Operand*> RmsNorm::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const std::vector<int64_t> axes = trailing_axes(axis, inputs[0]->shape());
  if (axes.empty()) return {};
  const Term x = widened(builder, inputs[0]);
  const Term rms = root(powers(x, 2).reduce(Reduce::Kind::kMean, axes) + epsilon, 2);
  return {(x / rms).cast(inputs[1]->dtype()) * Term(builder, inputs[1])};
}

}  // namespace edgewise::ops
