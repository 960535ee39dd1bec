#include "ops/movement/reshape.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

Traits view_traits(Arity inputs) {
  return {.inputs = inputs, .moved_inputs = 1, .is_view = true, .quant_role = QuantRole::kTransparent};
}

void eval_view(Evaluation& node) { node.set_output(node.input(0).reshaped(node.output_extents())); }

void check_target(const Shape& target, bool allowzero) {
  for (const Dim& entry : target) {
    if (entry.is_static() && entry.value() < -1) fail("the new shape {} has a negative size", format_shape(target));
  }
  const auto open_entries = std::count(target.begin(), target.end(), Dim(-1));
  if (open_entries > 1) fail("the new shape {} has more than one -1", format_shape(target));
  if (allowzero && open_entries == 1 && std::count(target.begin(), target.end(), Dim(0)) > 0) {
    fail("with allowzero, the new shape {} cannot have both 0 and -1", format_shape(target));
  }
}

[[noreturn]] void fail_to_fit(const Shape& input, const Shape& target) {
  fail(
      "the shape {} cannot be reshaped to {}, as their numbers of elements differ; the model may have its batch size "
      "baked in, so try the input shape that it was exported with",
      format_shape(input), format_shape(target));
}

/// The size that -1 stands for. Copied axes cancel, which keeps it defined where one of them is empty.
Dim remaining_size(const Shape& input, const Shape& target) {
  Dim available = 1;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (axis >= target.size() || target[axis] != 0) available = available * input[axis];
  }
  Dim taken = 1;
  for (const Dim& entry : target) {
    if (entry != 0 && entry != -1) taken = taken * entry;
  }
  return floor_div(available, taken);
}

Shape reshape(const Shape& input, const Shape& target, bool allowzero) {
  Shape result = target;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == -1) result[axis] = remaining_size(input, target);
    if (target[axis] != 0 || allowzero) continue;
    if (axis >= input.size()) {
      fail("the new shape {} copies axis {}, which {} lacks", format_shape(target), axis, format_shape(input));
    }
    result[axis] = input[axis];
  }
  if (is_static(input) && is_static(result) && product(input) != product(result)) fail_to_fit(input, target);
  return result;
}

Shape reshape_unknown_rank(Shape target, bool allowzero) {
  for (Dim& entry : target) {
    if (entry == -1 || (entry == 0 && !allowzero)) entry = Dim::unknown();
  }
  return target;
}

/// Whether an open size is 1 decides the rank, which then stays unknown.
std::optional<Shape> without_unit_axes(const Shape& input) {
  Shape result;
  for (const Dim& size : input) {
    if (size == 1) continue;
    if (!differs(size, 1)) return std::nullopt;
    result.push_back(size);
  }
  return result;
}

std::vector<bool> mark_axes(const std::vector<size_t>& axes, size_t rank) {
  std::vector<bool> marked(rank, false);
  for (const size_t axis : axes) {
    marked[axis] = true;
  }
  return marked;
}

}  // namespace

void Reshape::fields(Fields& field) { field("allowzero", allowzero); }

Traits Reshape::traits() { return view_traits({2, 2}); }

void Reshape::infer(Inference& node) const {
  node.dtype(0);  // fails for a sequence
  const std::optional<Shape> target = list_entries(node, 1);
  if (!target) {
    if (const std::optional<size_t> rank = list_length(node, 1)) node.set_shape(unknown_shape(*rank));
    return;
  }
  check_target(*target, allowzero);
  const std::optional<Shape>& input = node.input(0).type.shape;
  node.set_shape(input ? reshape(*input, *target, allowzero) : reshape_unknown_rank(*target, allowzero));
}

void Reshape::eval(Evaluation& node) const { eval_view(node); }

void Reshape::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (node.opset < 5) node.move_to_input("shape", 1);
}

void Reshape::write(NodeWriter& node) const {
  carried_type_needs(node, 19);
  if (const Tensor* target = node.constant(1); target != nullptr && node.opset < 14) {
    const std::vector<int64_t> sizes = target->to_integers();
    if (std::count(sizes.begin(), sizes.end(), 0) == 0) node.remove("allowzero");
  }
  node.attribute_needs("allowzero", 14);
}

// Without allowzero a 0 copies a size, so the data is first given the size 0 on just those axes. A target with a 0
// means that the data is empty; any other leaves it as one column.
std::vector<Operand*> Reshape::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* length = inputs[1]->shape();
  if (!allowzero || length == nullptr || length->size() != 1 || !length->front().is_static()) return {};
  if (length->front().value() > kSmallTensor) return {};  // no tensor has so many axes
  const Term x(builder, inputs[0]);
  const Term target(builder, inputs[1]);
  if (length->front() == 0) return {x.reshape(target)};
  std::vector<int64_t> column(length->front().value(), 1);
  column.front() = -1;
  const Term ones_and_zeros = target.cast(DType::kBool).cast(DType::kInt64);
  return {x.reshape(column).apply(Expand{}, {ones_and_zeros}).reshape(target)};
}

void Flatten::fields(Fields& field) { field("axis", axis); }

Traits Flatten::traits() { return view_traits({1, 1}); }

void Flatten::infer(Inference& node) const {
  node.set_shape(unknown_shape(2));  // stands if the input's rank is unknown
  const std::span<const Dim> input = node.shape(0);
  const size_t split = axis == std::ssize(input) ? input.size() : normalize_axis(axis, input.size());
  node.set_shape({product(input.first(split)), product(input.subspan(split))});
}

void Flatten::eval(Evaluation& node) const { eval_view(node); }

void Flatten::write(NodeWriter& node) const {
  carried_type_needs(node, 21);
  if (!is_float(input_type(node, 0).dtype)) node.require_opset(9);
  write_axis_from_front(node, axis);
}

Traits Squeeze::traits() { return view_traits({1, 2}); }

void Squeeze::infer(Inference& node) const {
  const Shape& input = node.shape(0);
  if (!node.has(1)) {
    node.output().type.shape = without_unit_axes(input);
    return;
  }
  const std::optional<std::vector<size_t>> axes = list_axes(node, 1, input.size(), 0);
  if (!axes) {
    const std::optional<size_t> count = list_length(node, 1);
    if (count > input.size()) fail("{} axes cannot be removed from the shape {}", *count, format_shape(input));
    if (count) node.set_shape(unknown_shape(input.size() - *count));
    return;
  }
  const std::vector<bool> removed = mark_axes(*axes, input.size());
  Shape result;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!removed[axis]) {
      result.push_back(input[axis]);
    } else if (differs(input[axis], 1)) {
      fail("axis {} of the shape {} cannot be removed, as its size is not 1", axis, format_shape(input));
    }
  }
  node.set_shape(result);
}

void Squeeze::eval(Evaluation& node) const { eval_view(node); }

void Squeeze::read(NodeReader& node) {
  if (node.opset >= 13) return;
  // An empty attribute means every unit axis, but an empty input means none.
  const std::optional<FieldValue> attribute = node.take("axes");
  const std::vector<int64_t> axes = attribute ? as_integers(*attribute, "axes") : std::vector<int64_t>();
  if (!axes.empty()) node.set_input(1, node.builder.constant(Tensor::list(axes)));
}

void Squeeze::write(NodeWriter& node) const {
  carried_type_needs(node, 21);
  if (node.constant(1) != nullptr && node.constant(1)->count() == 0) node.require_opset(13);
  write_axes_from_front(node, 1, data_rank(node));
  node.move_to_attribute(1, "axes", 13);
}

Traits Unsqueeze::traits() { return view_traits({2, 2}); }

void Unsqueeze::infer(Inference& node) const {
  const std::optional<size_t> count = list_length(node, 1);
  const Shape& input = node.shape(0);
  if (!count) return;
  const size_t rank = input.size() + *count;
  const std::optional<std::vector<size_t>> axes = list_axes(node, 1, rank, 0);
  if (!axes) return node.set_shape(unknown_shape(rank));

  Shape result;
  auto next = input.begin();
  for (const bool inserted : mark_axes(*axes, rank)) {
    result.push_back(inserted ? Dim(1) : *next++);
  }
  node.set_shape(result);
}

void Unsqueeze::eval(Evaluation& node) const { eval_view(node); }

void Unsqueeze::read(NodeReader& node) {
  if (node.opset < 13) node.move_to_input("axes", 1);
}

void Unsqueeze::write(NodeWriter& node) const {
  carried_type_needs(node, 21);
  std::optional<size_t> rank = data_rank(node);
  if (rank && node.constant(1) != nullptr) *rank += node.constant(1)->count();
  write_axes_from_front(node, 1, rank);
  node.move_to_attribute(1, "axes", 13);
}

}  // namespace edgewise::ops
