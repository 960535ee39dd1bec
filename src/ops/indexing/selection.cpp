#include "ops/indexing/selection.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/steering.hpp"

namespace edgewise::ops {
namespace {

std::vector<int64_t> positions_that_hold(const Tensor& condition, int64_t size) {
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < std::min(condition.count(), size); ++i) {
    if (condition.bytes()[i] != std::byte{0}) positions.push_back(i);
  }
  return positions;
}

Traits selection_traits(int since_opset) {
  return {.inputs = {2, 2}, .since_opset = since_opset, .moved_inputs = 1, .quant_role = QuantRole::kTransparent};
}

std::vector<int64_t> resized_axes(const CenterCropPad& op, size_t rank) {
  if (op.axes.empty()) return axes_from(0, rank);
  const std::vector<size_t> axes = normalize_axes(op.axes, rank);
  return {axes.begin(), axes.end()};
}

}  // namespace

void Compress::fields(Fields& field) { field("axis", axis); }

Traits Compress::traits() { return selection_traits(9); }

void Compress::infer(Inference& node) const {
  node.expect_dtype(1, DType::kBool);
  if (axis == kNoAxis) node.set_shape(unknown_shape(1));  // stands if the input's rank is unknown
  Shape shape = axis == kNoAxis ? Shape{product(node.shape(0))} : node.shape(0);
  Dim& size = shape[axis == kNoAxis ? 0 : normalize_axis(axis, shape.size())];
  const std::optional<Tensor>& condition = node.input(1).constant;
  size =
      condition && size.is_static() ? Dim(std::ssize(positions_that_hold(*condition, size.value()))) : Dim::unknown();
  node.set_shape(shape);
  node.expect_rank(1, 1, 1);
}

void Compress::eval(Evaluation& node) const {
  const Tensor x = axis == kNoAxis ? node.input(0).reshaped({node.input(0).count()}) : node.input(0);
  const size_t along = axis == kNoAxis ? 0 : normalize_axis(axis, x.rank());
  node.set_output(gathered(x, along, positions_that_hold(node.input(1), x.extents()[along])));
}

void Compress::write(NodeWriter& node) const { write_axis_from_front(node, axis); }

void ReverseSequence::fields(Fields& field) {
  field("batch_axis", batch_axis);
  field("time_axis", time_axis);
}

Traits ReverseSequence::traits() { return selection_traits(10); }

void ReverseSequence::infer(Inference& node) const {
  if (std::min(batch_axis, time_axis) != 0 || std::max(batch_axis, time_axis) != 1) {
    fail("batch_axis and time_axis must be 0 and 1 in some order, but are {} and {}", batch_axis, time_axis);
  }
  expect_indices(node, 1);
  node.expect_rank(0, 2, kAnyNumber);
  node.set_shape(node.shape(0));
  node.expect_rank(1, 1, 1);
  Inference::expect_equal(node.shape(1)[0], node.shape(0)[batch_axis], "the number of lengths and the batch size");
}

void ReverseSequence::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0) return node.set_output(x);
  const int64_t steps = x.extents()[time_axis];
  const Extents strides = {x.extents()[1], 1};
  const int64_t entries = x.extents()[0] * x.extents()[1];
  std::vector<int64_t> sources(entries);
  const std::vector<int64_t> lengths = node.input(1).to_integers();
  for (int64_t sample = 0; sample < std::ssize(lengths); ++sample) {
    const int64_t length = lengths[sample];
    if (length < 0 || length > steps) fail("a length of {} is out of range for {} steps", length, steps);
    const auto entry_at = [&](int64_t step) { return sample * strides[batch_axis] + step * strides[time_axis]; };
    for (int64_t step = 0; step < steps; ++step) {
      sources[entry_at(step)] = entry_at(step < length ? length - 1 - step : step);
    }
  }
  node.set_output(gathered(x.reshaped({entries, x.count() / entries}), 0, sources).reshaped(x.extents()));
}

void CenterCropPad::fields(Fields& field) { field("axes", axes); }

Traits CenterCropPad::traits() { return {.inputs = {2, 2}, .since_opset = 18}; }

void CenterCropPad::infer(Inference& node) const {
  const std::optional<Shape> sizes = list_sizes(node, 1);
  Shape shape = node.shape(0);
  const std::vector<int64_t> resized = resized_axes(*this, shape.size());
  if (sizes && sizes->size() != resized.size()) fail("there are {} sizes for {} axes", sizes->size(), resized.size());
  for (size_t i = 0; i < resized.size(); ++i) {
    shape[resized[i]] = sizes ? (*sizes)[i] : Dim::unknown();
  }
  node.set_shape(shape);
}

std::vector<Operand*> CenterCropPad::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  if (x->shape() == nullptr) return {};
  const Term resized = x.list(resized_axes(*this, x->shape()->size()));
  const Term growth = Term(builder, inputs[1]).cast(DType::kInt64) - x.sizes().apply(Gather{}, {resized});
  const Term before = growth / 2;  // towards zero, for a crop too
  const Term pads = concat({before, growth - before}, 0);
  return {axes.empty() ? x.apply(Pad{}, {pads}) : x.apply(Pad{}, {pads, nullptr, resized})};
}

}  // namespace edgewise::ops
