#include "ops/indexing/masks.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/steering.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/reduction/arg_extreme.hpp"
#include "ops/reduction/lanes.hpp"

namespace edgewise::ops {
namespace {

/// `values` holds "off" and "on". Each lane is on at its position, which may count from the end.
Tensor one_hot(const Extents& extents, const Lanes& lanes, std::span<const int64_t> positions, const Tensor& values) {
  TensorDraft result(values.dtype(), extents);
  const size_t size = size_of(values.dtype());
  for (size_t offset = 0; offset < result.bytes().size(); offset += size) {
    std::memcpy(result.bytes().data() + offset, values.bytes().data(), size);
  }
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    const int64_t step = positions[lane] < 0 ? positions[lane] + lanes.length : positions[lane];
    if (step < 0 || step >= lanes.length) continue;
    std::memcpy(result.bytes().data() + lanes.offset(lane, step) * size, values.bytes().data() + size, size);
  }
  return result.finish();
}

Dim depth_of(const Inference& node) {
  if (const std::optional<Tensor>& constant = node.input(1).constant) {
    const int64_t depth = constant->to_integers().front();
    if (depth < 0) fail("the depth must not be negative, but is {}", depth);
    return depth;
  }
  const std::optional<Shape> elements = node.input(1).dims();
  return elements ? elements->front() : Dim::unknown();
}

/// The two operators changed the meaning of their axis alike.
Softmax softmax_like(const Hardmax& op) { return {.axis = op.axis, .flatten = op.flatten}; }

/// For each element of the matrices in `x`, its column less its row.
Term diagonal_numbers(const Term& x) {
  const Term rows = positions_along(x, -2).unsqueeze({1});
  return positions_along(x, -1) - rows;
}

}  // namespace

void OneHot::fields(Fields& field) { field("axis", axis); }

Traits OneHot::traits() { return {.inputs = {3, 3}, .since_opset = 9}; }

void OneHot::infer(Inference& node) const {
  if (node.dtype(0) == DType::kBool) fail("the indices must be numbers, but are bool");
  node.set_dtype(node.dtype(2));
  const Type& values = node.input(2).type;
  if (values.shape && differs(product(*values.shape), 2)) {
    fail("the values must be two numbers, for off and on, but are {}", values.to_string());
  }
  expect_one_number(node, 1, "the depth");
  Shape shape = node.shape(0);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(normalize_axis(axis, shape.size() + 1)), depth_of(node));
  node.set_shape(shape);
}

void OneHot::eval(Evaluation& node) const {
  const Extents extents = node.output_extents();
  const size_t along = normalize_axis(axis, extents.size());
  node.set_output(one_hot(extents, Lanes(extents, along, along + 1), node.input(0).to_integers(), node.input(2)));
}

void OneHot::write(NodeWriter& node) const {
  if (axis >= -1 || node.opset >= 11) return;
  const std::optional<size_t> rank = data_rank(node);
  if (!rank) return node.require_opset(11);
  node.set("axis", axis + static_cast<int64_t>(*rank) + 1);
}

void Hardmax::fields(Fields& field) {
  field("axis", axis);
  field("flatten", flatten);
}

void Hardmax::infer(Inference& node) const { softmax_like(*this).infer(node); }

void Hardmax::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0) return node.set_output(x);
  const size_t first = normalize_axis(axis, x.rank());
  const Lanes lanes(x.extents(), first, flatten ? x.rank() : first + 1);
  const Tensor largest = evaluate(ArgExtreme{.axis = 1}, {x.reshaped({lanes.outer, lanes.length, lanes.inner})});
  const Tensor values = Tensor::list(std::vector<float>{0, 1}).cast(x.dtype());
  node.set_output(one_hot(x.extents(), lanes, largest.values<int64_t>(), values));
}

void Hardmax::read(NodeReader& node) {
  Softmax softmax = softmax_like(*this);
  softmax.read(node);
  *this = {softmax.axis, softmax.flatten};
}

void Hardmax::write(NodeWriter& node) const {
  bfloat16_needs(node);
  softmax_like(*this).write(node);
}

// Every opset agrees on the last axis, so both forms move their elements there and back.
std::vector<Operand*> Hardmax::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  if (flatten) return {x.apply(Flatten{axis}).apply(Hardmax{}).reshape(x.sizes())};
  if (x->shape() == nullptr) return {};
  const Permutation exchange = swapping_axes(x->shape()->size(), axis, -1);
  if (is_identity(exchange)) return {};
  return {x.transpose(exchange).apply(Hardmax{}).transpose(exchange)};
}

void Trilu::fields(Fields& field) { field("upper", upper); }

Traits Trilu::traits() { return {.inputs = {1, 2}, .since_opset = 14}; }

void Trilu::infer(Inference& node) {
  if (node.has(1)) {
    node.expect_dtype(1, DType::kInt64);
    expect_one_number(node, 1, "k");
  }
  node.expect_rank(0, 2, kAnyNumber);
  node.set_shape(node.shape(0));
}

void Trilu::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0) return node.set_output(x);
  const int64_t rows = x.extents()[x.rank() - 2];
  const int64_t columns = x.extents().back();
  const int64_t k = std::clamp<int64_t>(node.has(1) ? node.input(1).to_integers().front() : 0, -rows, columns);
  const size_t size = size_of(x.dtype());
  TensorDraft result(x.dtype(), x.extents());
  for (int64_t row = 0; row < x.count() / columns; ++row) {
    const int64_t diagonal = row % rows + k;
    const int64_t begin = upper ? std::clamp<int64_t>(diagonal, 0, columns) : 0;
    const int64_t end = upper ? columns : std::clamp<int64_t>(diagonal + 1, 0, columns);
    const size_t offset = (row * columns + begin) * size;
    std::memcpy(result.bytes().data() + offset, x.bytes().data() + offset, (end - begin) * size);
  }
  node.set_output(result.finish());
}

std::vector<Operand*> Trilu::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  const Term diagonals = diagonal_numbers(x);
  const Term k = inputs.size() > 1 && inputs[1] != nullptr ? Term(builder, inputs[1]) : diagonals.number(0);
  const Term is_outside = diagonals.apply(upper ? Binary::Kind::kLess : Binary::Kind::kGreater, k);
  if (x->dtype() == DType::kBool) return {x.apply(Binary::Kind::kAnd, is_outside.apply(Unary::Kind::kNot))};
  return {is_outside.select(x.number(0), x)};
}

void EyeLike::fields(Fields& field) {
  field("dtype", dtype);
  field("k", k);
}

Traits EyeLike::traits() { return {.since_opset = 9}; }

void EyeLike::infer(Inference& node) const {
  if (dtype != DType::kUnknown) node.set_dtype(dtype);
  node.set_shape(unknown_shape(2));  // stands if the input's rank is unknown
  node.expect_rank(0, 2, 2);
  node.set_shape(node.shape(0));
}

void EyeLike::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  if (dtype == DType::kBfloat16) node.require_opset(22);
}

std::vector<Operand*> EyeLike::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  const DType result = dtype != DType::kUnknown ? dtype : x->dtype();
  if (result == DType::kUnknown) return {};
  return {diagonal_numbers(x).apply(Binary::Kind::kEqual, builder.constant(Tensor::scalar(k))).cast(result)};
}

}  // namespace edgewise::ops
