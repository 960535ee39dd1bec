#include "base/error.hpp"
#include "ops/inference.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/vision/grids.hpp"

namespace edgewise::ops {

void AffineGrid::fields(Fields& field) { field("align_corners", align_corners); }

Traits AffineGrid::traits() { return {.inputs = {2, 2}, .since_opset = 20}; }

void AffineGrid::infer(Inference& node) {
  node.expect_float(0);
  node.expect_dtype(1, DType::kInt64);
  const std::optional<Shape> sizes = list_sizes(node, 1);
  const Dim length = product(node.shape(1));
  if (differs(length, 4) && differs(length, 5)) {
    fail("the size must have 4 or 5 entries, but has {}", length.to_string());
  }
  if (!sizes) return;
  node.expect_rank(0, 3, 3);
  const Shape& matrices = node.shape(0);
  const int64_t axes = std::ssize(*sizes) - 2;
  if (differs(matrices[1], axes) || differs(matrices[2], axes + 1)) {
    fail("a grid with {} axes needs matrices of {}x{}, but they are {}", axes, axes, axes + 1, format_shape(matrices));
  }
  Inference::expect_equal(matrices[0], sizes->front(), "the number of matrices and the batch");
  Shape shape(sizes->begin() + 1, sizes->end());
  shape.front() = matrices[0];
  shape.emplace_back(axes);
  node.set_shape(std::move(shape));
}

std::vector<Operand*> AffineGrid::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term sizes(builder, inputs[1]);
  if (sizes->shape() == nullptr || !is_static(*sizes->shape())) return {};
  const int64_t axes = product(*sizes->shape()).value() - 2;
  const Term matrices = widened(builder, inputs[0]);
  // Each column, shaped as [N, 1, ..., axes], is a step through the image. The last is where they start.
  const auto column = [&](int64_t index) {
    std::vector<int64_t> shape(axes + 2, 1);
    shape.front() = 0;
    shape.back() = axes;
    return matrices.slice(2, index, index + 1).reshape(shape);
  };
  Term grid = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Term size = sizes.slice(0, 2 + axis, 3 + axis);
    const Term last = size.cast(matrices->dtype()) - 1;
    const Term span = align_corners ? last.apply(Binary::Kind::kMax, last.number(1)) : last + 1;
    const Term positions = (count_to(builder, size, matrices->dtype()) * 2 - last) / span;
    const Term step = column(axes - 1 - axis);
    grid = grid + along_axis(positions, 1 + axis, axes + 2) * step;
  }
  return {grid.cast(inputs[0]->dtype())};
}

}  // namespace edgewise::ops
