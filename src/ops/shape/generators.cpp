#include "ops/shape/generators.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/term.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

Dim integer_range_length(const Inference& node) {
  const std::optional<Shape> start = node.dims(0);
  const std::optional<Shape> limit = node.dims(1);
  const std::optional<std::vector<int64_t>> step = node.integers(2);
  if (!start || !limit || !step) return Dim::unknown();
  const Dim direction = step->front() > 0 ? 1 : -1;
  const Dim distance = max((limit->front() - start->front()) * direction, 0);
  return ceil_div(distance, step->front() * direction);
}

Dim float_range_length(const Inference& node) {
  constexpr double kBeyondAnySize = 0x1p62;
  if (!node.input(0).constant || !node.input(1).constant || !node.input(2).constant) return Dim::unknown();
  const double start = node.input(0).constant->to_doubles().front();
  const double limit = node.input(1).constant->to_doubles().front();
  const double step = node.input(2).constant->to_doubles().front();
  const double length = std::ceil((limit - start) / step);
  if (std::isnan(length) || length > kBeyondAnySize) {
    fail("the range from {} to {} in steps of {} has no end", start, limit, step);
  }
  return static_cast<int64_t>(std::max(length, 0.0));
}

/// T is the widest type of its kind, in which the sums cannot overflow, as they stay between the start and the limit.
template <class T>
Tensor make_range(const Evaluation& node) {
  const T start = node.input(0).cast(dtype_of<T>()).template values<T>()[0];
  const T step = node.input(2).cast(dtype_of<T>()).template values<T>()[0];
  TensorDraft draft(dtype_of<T>(), node.output_extents());
  const std::span<T> values = draft.values<T>();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = start + static_cast<T>(i) * step;
  }
  return draft.finish().cast(node.output_dtype());
}

}  // namespace

void ConstantOfShape::fields(Fields& field) { field("value", value); }

Traits ConstantOfShape::traits() { return {.since_opset = 9}; }

void ConstantOfShape::infer(Inference& node) const {
  if (value.count() != 1) fail("the attribute 'value' must be one number, but is {}", value.type().to_string());
  node.output().type = {value.dtype(), list_sizes(node, 0)};
}

void ConstantOfShape::eval(Evaluation& node) const {
  node.set_output(broadcast_to(value.reshaped({}), node.output_extents()));
}

void ConstantOfShape::write(NodeWriter& node) const {
  if (const int since = first_opset_with(value.dtype()); since > 1) node.require_opset(std::max(since, 20));
  if (value.rank() != 1) node.set("value", value.reshaped({1}));
}

std::vector<Operand*> ConstantOfShape::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (is_late_type(value.dtype())) return {};
  return {builder.build(Expand{}, {builder.constant(value.reshaped({})), inputs[0]})};
}

Traits Range::traits() { return {.inputs = {3, 3}, .since_opset = 11}; }

void Range::infer(Inference& node) const {
  const DType dtype = node.dtype(0);
  if (!is_signed(dtype) || is_small_float(dtype) || dtype == DType::kInt8) {
    fail("Range is not defined for {}", name_of(dtype));
  }
  node.set_shape(unknown_shape(1));  // stands if an input's rank is unknown
  for (size_t i = 0; i < node.input_count(); ++i) {
    node.expect_dtype(i, dtype);
    if (differs(product(node.shape(i)), 1)) {
      fail("input {} must be one number, but has the shape {}", i, format_shape(node.shape(i)));
    }
  }
  const std::optional<Tensor>& step = node.input(2).constant;
  if (step && step->to_doubles().front() == 0) fail("the step must not be 0");
  node.set_shape({is_float(dtype) ? float_range_length(node) : integer_range_length(node)});
}

void Range::eval(Evaluation& node) const {
  node.set_output(is_float(node.output_dtype()) ? make_range<double>(node) : make_range<int64_t>(node));
}

// Before opset 11, only NonZero counts. This is for integers with a constant step, as positions are.
std::vector<Operand*> Range::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const std::optional<Tensor>& known_step = inputs[2]->fact().constant;
  const DType dtype = inputs[0]->dtype();
  if (!known_step || !is_integer(dtype)) return {};
  const auto as_list = [&](size_t index) {
    return Term(builder, inputs[index]).cast(DType::kInt64).reshape(std::vector<int64_t>{1});
  };
  const Term start = as_list(0);
  const Term limit = as_list(1);
  const int64_t step = known_step->to_integers().front();
  const Term stride = start.list({step});
  // Division rounds towards zero, so this is the count wherever that is positive.
  const Term quotient =
      step == 1 ? limit - start : (limit - start + start.list({step > 0 ? step - 1 : step + 1})) / stride;
  const Term count = quotient.apply(Binary::Kind::kMax, start.list({0}));
  const Term positions = start.number(1).apply(Expand{}, {count}).apply(NonZero{}).squeeze({0});
  return {((step == 1 ? positions : positions * stride) + start).cast(dtype)};
}

Traits NonZero::traits() { return {.since_opset = 9}; }

void NonZero::infer(Inference& node) const {
  node.set_dtype(DType::kInt64);
  node.set_shape(unknown_shape(2));  // stands if the input's rank is unknown
  node.set_shape({std::ssize(node.shape(0)), Dim::unknown()});
}

void NonZero::eval(Evaluation& node) const {
  const Extents& extents = node.input(0).extents();
  std::vector<int64_t> found;
  int64_t count = 0;
  Extents index(extents.size(), 0);
  for (const double value : node.input(0).to_doubles()) {
    if (value != 0) {
      found.insert(found.end(), index.begin(), index.end());
      ++count;
    }
    next_index(index, extents);
  }
  node.set_output(transposed(Tensor::of({count, std::ssize(extents)}, found), {1, 0}));
}

void NonZero::write(NodeWriter& node) const { bfloat16_needs(node); }

}  // namespace edgewise::ops
