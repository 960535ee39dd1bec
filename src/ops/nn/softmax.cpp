#include "ops/nn/softmax.hpp"

#include <algorithm>
#include <cmath>

#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/relayout.hpp"
#include "ops/shape/shape_of.hpp"

namespace edgewise::ops {
namespace {

/// Whether the meanings before and since opset 13 agree: no axis after `axis` has more than one element.
bool flattening_changes_nothing(int64_t axis, const Shape* shape) {
  if (shape == nullptr) return axis == -1;
  const auto later = std::span(*shape).subspan(normalize_axis(axis, shape->size()) + 1);
  return std::all_of(later.begin(), later.end(), [](const Dim& size) { return size == 1; });
}

void normalize_lane(std::span<double> values, const Lanes& lanes, int64_t lane, bool logarithm) {
  const auto at = [&](int64_t step) -> double& { return values[lanes.offset(lane, step)]; };
  double largest = at(0);
  for (int64_t step = 1; step < lanes.length; ++step) {
    largest = std::max(largest, at(step));
  }
  double sum = 0;
  for (int64_t step = 0; step < lanes.length; ++step) {
    sum += std::exp(at(step) - largest);
  }
  for (int64_t step = 0; step < lanes.length; ++step) {
    double& value = at(step);
    value = logarithm ? value - largest - std::log(sum) : std::exp(value - largest) / sum;
  }
}

}  // namespace

std::string_view Softmax::name() const { return log ? "LogSoftmax" : "Softmax"; }

void Softmax::fields(Fields& field) {
  field("axis", axis);
  field("flatten", flatten);
}

Traits Softmax::traits() { return {}; }

void Softmax::infer(Inference& node) const {
  node.expect_float(0);
  normalize_axis(axis, node.rank(0));
  node.set_shape(node.shape(0));
}

void Softmax::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0) return node.set_output(x);
  const size_t first = normalize_axis(axis, x.rank());
  const Lanes lanes(x.extents(), first, flatten ? x.rank() : first + 1);
  std::vector<double> values = x.to_doubles();
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    normalize_lane(values, lanes, lane, log);
  }
  node.set_doubles(values);
}

void Softmax::read(NodeReader& node) {
  if (node.opset < 13 && !node.take("axis")) axis = 1;
  flatten = node.opset < 13 && !flattening_changes_nothing(axis, node.input(0).shape());
}

void Softmax::write(NodeWriter& node) const {
  const Shape* shape = node.inputs[0].operand->shape();
  node.remove("flatten");
  if (!flattening_changes_nothing(axis, shape)) {
    if (!flatten) node.require_opset(13);
    if (flatten && node.opset >= 13) node.require_opset(NodeWriter::kNoOpset);
  }
  if (node.opset >= 13) return;
  node.set("axis", axis);
  if (axis >= 0 || node.opset >= 11) return;
  if (shape == nullptr) return node.require_opset(11);
  node.set("axis", axis + std::ssize(*shape));
}

bool Softmax::relayout(Relayout& layout) {
  if (flatten) return false;
  axis = layout.moved_axis(axis);
  layout.transpose_input(0);
  return true;
}

// Every opset agrees on the last axis, so both forms move their elements there and back.
std::vector<Operand*> Softmax::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  Operand* x = inputs[0];
  const Softmax along_last = {.log = log};
  if (flatten) {
    Operand* rows = builder.build(along_last, {builder.build(Flatten{axis}, {x})});
    return {builder.build(Reshape{}, {rows, builder.build(ShapeOf{}, {x})})};
  }
  if (x->shape() == nullptr) return {};
  const Transpose exchange = {swapping_axes(x->shape()->size(), axis, -1)};
  if (is_identity(exchange.perm)) return {};
  return {builder.build(exchange, {builder.build(along_last, {builder.build(exchange, {x})})})};
}

}  // namespace edgewise::ops
