#include "ops/movement/slice.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kStarts, kEnds, kAxes, kSteps };

/// The entries that a slice takes along one axis.
struct Selection {
  Dim first;
  Dim count;
  int64_t step;
};

/// Exporters spell "to the end" as the largest int64 or int32, so an open size counts as smaller than either.
int64_t upper_bound_of(const Dim& size) {
  return size.is_static() ? size.value() : std::numeric_limits<int32_t>::max() - 1;
}

/// A start or an end, counted from the front. It may still lie outside the axis, but not far enough to overflow.
/// Nothing if its sign is open.
std::optional<Dim> position_of(const Dim& bound, const Dim& size) {
  if (bound.is_static() && bound.value() > upper_bound_of(size)) return size;
  if (bound.is_static() && bound.value() < -upper_bound_of(size)) return Dim(-1);
  if (bound.is_non_negative()) return bound;
  if ((-1 - bound).is_non_negative()) return size + bound;
  return std::nullopt;
}

/// The clamps are arranged so that they cancel for the usual slices of an open size.
std::optional<Selection> select(const Dim& size, const Dim& given_start, const Dim& given_end, int64_t given_step) {
  const std::optional<Dim> start = position_of(given_start, size);
  const std::optional<Dim> end = position_of(given_end, size);
  if (!start || !end) return std::nullopt;
  const int64_t longest_step = std::max<int64_t>(upper_bound_of(size), 1);
  const int64_t step = std::clamp(given_step, -longest_step, longest_step);
  if (step > 0) {
    const Dim stop = min(*end, size);
    const Dim length = max(min(stop - *start, stop), 0);
    return Selection{max(*start, 0), ceil_div(length, step), step};
  }
  const Dim last_entry = size - 1;
  const Dim first = *start == last_entry ? last_entry : min(max(*start, 0), last_entry);
  const Dim length = max(first - max(*end, -1), 0);
  return Selection{first, ceil_div(length, -step), step};
}

/// The length that the lists share, if that of any is known.
std::optional<size_t> common_length(const Inference& node) {
  std::optional<size_t> common;
  for (const size_t index : {kStarts, kEnds, kAxes, kSteps}) {
    const std::optional<size_t> length = node.has(index) ? list_length(node, index) : std::nullopt;
    if (!length) continue;
    if (common && common != length) {
      fail("starts, ends, axes and steps must be equally long, but have {} and {} entries", *common, *length);
    }
    common = length;
  }
  return common;
}

std::optional<std::vector<int64_t>> steps_of(const Inference& node, size_t length) {
  if (!node.has(kSteps)) return std::vector<int64_t>(length, 1);
  std::optional<std::vector<int64_t>> steps = node.integers(kSteps);
  if (steps && std::count(steps->begin(), steps->end(), 0) > 0) fail("a step must not be 0");
  return steps;
}

}  // namespace

StridedView slice_view(const Extents& extents, const Tensor& starts, const Tensor& ends, const Tensor* axes,
                       const Tensor* steps) {
  const std::vector<int64_t> start_list = starts.to_integers();
  const std::vector<int64_t> end_list = ends.to_integers();
  const size_t length = start_list.size();
  const std::vector<int64_t> axis_list = axes != nullptr ? axes->to_integers() : axes_from(0, length);
  const std::vector<int64_t> step_list = steps != nullptr ? steps->to_integers() : std::vector<int64_t>(length, 1);

  StridedView view = {extents, strides_of(extents)};
  for (size_t i = 0; i < length; ++i) {
    const size_t axis = normalize_axis(axis_list[i], extents.size());
    const Selection selection = select(extents[axis], start_list[i], end_list[i], step_list[i]).value();
    view.extents[axis] = selection.count.value();
    if (view.extents[axis] > 0) view.offset += selection.first.value() * view.strides[axis];
    view.strides[axis] *= selection.step;
  }
  return view;
}

Traits Slice::traits() { return {.inputs = {3, 5}, .moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void Slice::infer(Inference& node) const {
  const std::optional<size_t> length = common_length(node);
  Shape shape = node.shape(kData);
  const auto axes = length ? list_axes(node, kAxes, shape.size(), *length) : std::nullopt;
  if (!axes) return node.set_shape(unknown_shape(shape.size()));

  const std::optional<Shape> starts = list_entries(node, kStarts);
  const std::optional<Shape> ends = list_entries(node, kEnds);
  const std::optional<std::vector<int64_t>> steps = steps_of(node, *length);
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& size = shape[(*axes)[i]];
    const auto selection = starts && ends && steps ? select(size, (*starts)[i], (*ends)[i], (*steps)[i]) : std::nullopt;
    size = selection ? selection->count : Dim::unknown();
  }
  node.set_shape(shape);
}

void Slice::eval(Evaluation& node) const {
  const Tensor& data = node.input(kData);
  const Tensor* axes = node.has(kAxes) ? &node.input(kAxes) : nullptr;
  const Tensor* steps = node.has(kSteps) ? &node.input(kSteps) : nullptr;
  node.set_output(materialize(data, slice_view(data.extents(), node.input(kStarts), node.input(kEnds), axes, steps)));
}

void Slice::read(NodeReader& node) {
  if (node.opset >= 10) return;
  node.move_to_input("starts", kStarts);
  node.move_to_input("ends", kEnds);
  node.move_to_input("axes", kAxes);
}

void Slice::write(NodeWriter& node) const {
  bfloat16_needs(node);
  write_axes_from_front(node, kAxes, data_rank(node));
  if (node.opset >= 10) return;
  if (node.has(kSteps)) {
    const Tensor* steps = node.constant(kSteps);
    if (steps == nullptr || steps->to_integers() != std::vector<int64_t>(steps->count(), 1)) {
      return node.require_opset(10);
    }
    node.inputs[kSteps] = {};
  }
  node.move_to_attribute(kStarts, "starts", 10);
  node.move_to_attribute(kEnds, "ends", 10);
  node.move_to_attribute(kAxes, "axes", 10);
}

bool Slice::relayout(Relayout& layout) {
  layout.transpose_input(kData);
  if (layout.has(kAxes)) {
    if (layout.constant(kAxes) == nullptr) return false;
    layout.replace_input(kAxes, moved_axes(layout, *layout.constant(kAxes)));
    return true;
  }
  const Type& starts = layout.inputs[kStarts].fact->type;
  if (!starts.is_static() || product(*starts.shape).value() > std::ssize(layout.permutation)) return false;
  const Tensor axes = Tensor::list(axes_from(0, product(*starts.shape).value())).cast(starts.dtype);
  layout.replace_input(kAxes, moved_axes(layout, axes));
  return true;
}

}  // namespace edgewise::ops
