#include "ops/movement/expand.hpp"

#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/term.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

int64_t constant_number(const NodeReader& node, size_t index) {
  const std::optional<std::vector<int64_t>> values = node.input(index).fact().integers();
  if (!values || values->size() != 1) fail("before opset 6, input {} of Tile must be one constant number", index);
  return values->front();
}

}  // namespace

Traits Expand::traits() {
  return {.inputs = {2, 2}, .since_opset = 8, .moved_inputs = 1, .quant_role = QuantRole::kTransparent};
}

void Expand::infer(Inference& node) const {
  const std::optional<Shape> target = list_sizes(node, 1);
  const Shape& input = node.shape(0);
  if (target) node.set_shape(broadcast(input, *target));
}

void Expand::eval(Evaluation& node) const { node.set_output(broadcast_to(node.input(0), node.output_extents())); }

void Expand::write(NodeWriter& node) const { bfloat16_needs(node); }

std::vector<Operand*> Expand::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  Term x(builder, inputs[0]);
  const std::optional<std::vector<int64_t>> target = inputs[1]->fact().integers();
  if (x->shape() == nullptr || !target) return {};
  Shape from = *x->shape();
  const Shape to = broadcast(from, shape_of(*target));
  std::vector<int64_t> new_axes(to.size() - from.size());
  std::iota(new_axes.begin(), new_axes.end(), 0);
  from.insert(from.begin(), new_axes.size(), 1);
  std::vector<int64_t> repeats;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (from[axis] != to[axis] && from[axis] != 1) return {};
    repeats.push_back(from[axis] == to[axis] ? 1 : to[axis].value());
  }
  if (!new_axes.empty()) x = x.unsqueeze(new_axes);
  return {x.apply(Tile{}, {x.list(repeats)})};
}

Traits Tile::traits() { return {.inputs = {2, 2}, .moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void Tile::infer(Inference& node) const {
  const std::optional<Shape> repeats = list_sizes(node, 1);
  Shape shape = node.shape(0);
  if (!repeats) return node.set_shape(unknown_shape(shape.size()));
  if (repeats->size() != shape.size()) {
    fail("the shape {} needs {} repeats, but there are {}", format_shape(shape), shape.size(), repeats->size());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] * (*repeats)[axis];
  }
  node.set_shape(shape);
}

void Tile::eval(Evaluation& node) const {
  const Tensor& data = node.input(0);
  const std::vector<int64_t> repeats = node.input(1).to_integers();
  const Extents strides = strides_of(data.extents());
  StridedView view;
  for (size_t axis = 0; axis < data.rank(); ++axis) {
    view.extents.insert(view.extents.end(), {repeats[axis], data.extents()[axis]});
    view.strides.insert(view.strides.end(), {0, strides[axis]});
  }
  node.set_output(materialize(data, view).reshaped(node.output_extents()));
}

void Tile::read(NodeReader& node) {
  // Before opset 6 the inputs were x, a count, and the one axis to repeat along.
  if (node.opset >= 6 || !node.has(2)) return;
  const Shape* shape = node.input(0).shape();
  if (shape == nullptr) fail("before opset 6, Tile needs an input of known rank; give the model's shapes with --shape");
  std::vector<int64_t> repeats(shape->size(), 1);
  repeats[normalize_axis(constant_number(node, 2), shape->size())] = constant_number(node, 1);
  node.inputs = {node.inputs[0], node.builder.constant(Tensor::list(repeats))};
}

void Tile::write(NodeWriter& node) const { bfloat16_needs(node); }

bool Tile::relayout(Relayout& layout) {
  const Tensor* repeats = layout.constant(1);
  if (repeats == nullptr) return false;
  layout.transpose_input(0);
  layout.replace_input(1, Tensor::list(permute(repeats->to_integers(), layout.permutation)));
  return true;
}

}  // namespace edgewise::ops
