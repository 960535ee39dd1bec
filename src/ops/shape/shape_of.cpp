#include "ops/shape/shape_of.hpp"

#include <algorithm>

#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

Shape selected_sizes(const ShapeOf& op, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  const auto from_front = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t first = from_front(op.start);
  const int64_t last = std::max(first, from_front(op.end));
  return Shape(shape.begin() + first, shape.begin() + last);
}

}  // namespace

void ShapeOf::fields(Fields& field) {
  field("start", start);
  field("end", end);
}

Traits ShapeOf::traits() { return {}; }

void ShapeOf::infer(Inference& node) const {
  node.set_dtype(DType::kInt64);
  node.set_shape(unknown_shape(1));  // stands if the input's rank is unknown
  const Shape sizes = selected_sizes(*this, node.shape(0));
  node.set_shape({Dim(std::ssize(sizes))});
  node.output().elements = sizes;
}

void ShapeOf::eval(Evaluation& node) const {
  node.set_integers(extents_of(selected_sizes(*this, shape_of(node.input(0).extents()))));
}

void ShapeOf::write(NodeWriter& node) const {
  carried_type_needs(node, 19);
  node.attribute_needs("start", 15);
  node.attribute_needs("end", 15);
}

std::vector<Operand*> ShapeOf::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (start == ShapeOf().start && end == ShapeOf().end) return {};
  return {Term(builder, inputs[0]).sizes().slice(0, start, end)};
}

Traits Size::traits() { return {}; }

void Size::infer(Inference& node) const {
  node.set_dtype(DType::kInt64);
  node.set_shape({});
  node.output().elements = Shape{product(node.shape(0))};
}

void Size::eval(Evaluation& node) const { node.set_output(Tensor::scalar(node.input(0).count())); }

void Size::write(NodeWriter& node) const { carried_type_needs(node, 19); }

}  // namespace edgewise::ops
