#include "ops/sequence/sequence.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/shape/stated_count.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

Traits sequence_traits(Arity inputs) { return {.inputs = inputs, .since_opset = 11}; }

const Type& sequence_type(const Inference& node) {
  const Type& type = node.input(0).type;
  if (!type.is_sequence || type.is_optional) fail("input 0 must be a sequence, but is {}", type.to_string());
  return type;
}

Type sequence_of(Type item) {
  item.is_sequence = true;
  return item;
}

void check_position(const Inference& node, size_t index) {
  if (!node.has(index)) return;
  expect_indices(node, index);
  expect_one_number(node, index, "the position");
}

const Datum::Sequence& sequence_input(const Evaluation& node) { return node.inputs()[0].sequence(); }

int64_t place_given_by(const Evaluation& node, size_t index, bool may_append = false) {
  const int64_t length = std::ssize(sequence_input(node).items);
  const int64_t last = may_append ? length : -1;
  const int64_t position = node.has(index) ? node.input(index).to_integers().front() : last;
  const std::optional<int64_t> place = place_in_sequence(position, length, may_append);
  if (!place) fail("position {} is out of range for a sequence of {} items", position, length);
  return *place;
}

/// The size that all parts of a SplitToSequence have, if there is one.
Dim common_part_size(const Inference& node, const Dim& size) {
  if (!node.has(1)) return 1;
  const std::optional<Tensor>& split = node.input(1).constant;
  if (!split || split->count() == 0) return Dim::unknown();
  const std::vector<int64_t> parts = split->to_integers();
  if (split->rank() == 0) {
    if (parts.front() <= 0) fail("the size of the parts must be positive, but is {}", parts.front());
    return floor_div(size, parts.front()) * parts.front() == size ? Dim(parts.front()) : Dim::unknown();
  }
  const auto [least, most] = std::minmax_element(parts.begin(), parts.end());
  return *least == *most && *least >= 0 ? Dim(*least) : Dim::unknown();
}

}  // namespace

Type type_of_one_item(const Type& sequence) {
  Type item = {sequence.dtype, sequence.shape};
  if (!item.shape) return item;
  for (Dim& size : *item.shape) {
    if (!size.is_static()) size = Dim::unknown();
  }
  return item;
}

std::optional<int64_t> place_in_sequence(int64_t position, int64_t length, bool may_append) {
  if (position < -length || position > (may_append ? length : length - 1)) return std::nullopt;
  return position < 0 ? position + length : position;
}

std::vector<int64_t> sizes_of_parts(int64_t size, const Tensor* split) {
  if (split == nullptr || split->rank() == 0) {
    const int64_t each = split != nullptr ? split->to_integers().front() : 1;
    check_stated_count(ceil_divide(size, each), "parts");
    std::vector<int64_t> sizes(size / each, each);
    if (size % each != 0) sizes.push_back(size % each);
    return sizes;
  }
  std::vector<int64_t> sizes = split->to_integers();
  int64_t total = 0;
  for (const int64_t part : sizes) {
    if (part < 0) fail("a part cannot have the size {}", part);
    total = checked_add(total, part);
  }
  Inference::expect_equal(total, size, "the sum of the parts and the size of the axis");
  return sizes;
}

void SequenceEmpty::fields(Fields& field) { field("dtype", dtype); }

Traits SequenceEmpty::traits() { return sequence_traits({0, 0}); }

void SequenceEmpty::infer(Inference& node) const {
  if (dtype == DType::kUnknown) fail("the attribute 'dtype' names no type");
  node.output().type = sequence_of({dtype});
}

void SequenceEmpty::eval(Evaluation& node) const { node.set_output(Datum::Sequence{dtype, {}}); }

Traits SequenceConstruct::traits() { return sequence_traits({1, kAnyNumber}); }

void SequenceConstruct::infer(Inference& node) {
  Type item = node.input(0).type;
  for (size_t i = 0; i < node.input_count(); ++i) {
    node.expect_dtype(i, item.dtype);
    item = either(item, node.input(i).type);
  }
  node.output().type = sequence_of(item);
}

void SequenceConstruct::eval(Evaluation& node) {
  Datum::Sequence sequence = {node.input(0).dtype(), {}};
  for (const Datum& input : node.inputs()) {
    sequence.items.push_back(input.tensor());
  }
  node.set_output(std::move(sequence));
}

Traits SequenceInsert::traits() { return sequence_traits({2, 3}); }

void SequenceInsert::infer(Inference& node) {
  node.expect_dtype(1, sequence_type(node).dtype);
  check_position(node, 2);
  node.output().type = either(sequence_type(node), sequence_of(node.input(1).type));
}

void SequenceInsert::eval(Evaluation& node) {
  Datum::Sequence sequence = sequence_input(node);
  sequence.items.insert(sequence.items.begin() + place_given_by(node, 2, /*may_append=*/true), node.input(1));
  node.set_output(std::move(sequence));
}

Traits SequenceErase::traits() { return sequence_traits({1, 2}); }

void SequenceErase::infer(Inference& node) {
  check_position(node, 1);
  node.output().type = sequence_type(node);
}

void SequenceErase::eval(Evaluation& node) {
  Datum::Sequence sequence = sequence_input(node);
  sequence.items.erase(sequence.items.begin() + place_given_by(node, 1));
  node.set_output(std::move(sequence));
}

Traits SequenceAt::traits() { return sequence_traits({2, 2}); }

void SequenceAt::infer(Inference& node) {
  check_position(node, 1);
  node.output().type = type_of_one_item(sequence_type(node));
}

void SequenceAt::eval(Evaluation& node) { node.set_output(sequence_input(node).items[place_given_by(node, 1)]); }

Traits SequenceLength::traits() { return sequence_traits({1, 1}); }

void SequenceLength::infer(Inference& node) {
  sequence_type(node);
  node.output().type = {DType::kInt64, Shape()};
}

void SequenceLength::eval(Evaluation& node) {
  node.set_output(Tensor::scalar<int64_t>(std::ssize(sequence_input(node).items)));
}

void SplitToSequence::fields(Fields& field) {
  field("axis", axis);
  field("keepdims", keepdims);
}

Traits SplitToSequence::traits() { return sequence_traits({1, 2}); }

void SplitToSequence::infer(Inference& node) const {
  node.output().type = sequence_of({node.dtype(0)});
  if (node.has(1)) {
    expect_indices(node, 1);
    if (node.input(1).type.shape) node.expect_rank(1, 0, 1);
  }
  Shape shape = node.shape(0);
  const auto size = shape.begin() + static_cast<ptrdiff_t>(normalize_axis(axis, shape.size()));
  *size = common_part_size(node, *size);
  if (!node.has(1) && !keepdims) shape.erase(size);
  node.set_shape(shape);
}

void SplitToSequence::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const size_t along = normalize_axis(axis, x.rank());
  Extents squeezed = x.extents();
  squeezed.erase(squeezed.begin() + static_cast<ptrdiff_t>(along));
  Datum::Sequence parts = {x.dtype(), {}};
  StridedView view = {x.extents(), strides_of(x.extents())};
  for (const int64_t size : sizes_of_parts(x.extents()[along], node.has(1) ? &node.input(1) : nullptr)) {
    view.extents[along] = size;
    const Tensor part = materialize(x, view);
    parts.items.push_back(node.has(1) || keepdims ? part : part.reshaped(squeezed));
    view.offset += size * view.strides[along];
  }
  node.set_output(std::move(parts));
}

void SplitToSequence::write(NodeWriter& node) { bfloat16_needs(node, 24); }

void ConcatFromSequence::fields(Fields& field) {
  field("axis", axis);
  field("new_axis", new_axis);
}

Traits ConcatFromSequence::traits() { return sequence_traits({1, 1}); }

void ConcatFromSequence::infer(Inference& node) const {
  node.output().type = type_of_one_item(sequence_type(node));
  std::optional<Shape>& shape = node.output().type.shape;
  if (!shape) return;
  const size_t along = normalize_axis(axis, shape->size() + (new_axis ? 1 : 0));
  if (new_axis) shape->emplace(shape->begin() + static_cast<ptrdiff_t>(along));
  (*shape)[along] = Dim::unknown();
}

void ConcatFromSequence::eval(Evaluation& node) const {
  std::vector<Tensor> parts = sequence_input(node).items;
  if (parts.empty()) fail("an empty sequence has nothing to join");
  if (new_axis) {
    for (Tensor& part : parts) {
      Extents extents = part.extents();
      extents.insert(extents.begin() + static_cast<ptrdiff_t>(normalize_axis(axis, extents.size() + 1)), 1);
      part = part.reshaped(extents);
    }
  }
  node.set_output(evaluate(Concat{axis}, parts));  // which checks that they fit together
}

void ConcatFromSequence::read(NodeReader& node) {
  if (!node.take("axis")) fail("the attribute 'axis' is missing");
}

void ConcatFromSequence::write(NodeWriter& node) const { node.set("axis", axis); }

}  // namespace edgewise::ops
