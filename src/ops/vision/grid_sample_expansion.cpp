// GridSample for older opsets: a weighted sum of one Gather for each corner of the cell that a position falls in.

#include "ops/movement/gather.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/vision/grids.hpp"

namespace edgewise::ops {
namespace {

/// For every sample: a pixel, and its weight.
struct Corner {
  Term index;
  Term weight;
};

std::vector<Corner> corners_along_axis(const GridSample& op, const Term& coordinates, const Term& size) {
  const Term last = size - 1;
  const Term position = op.align_corners ? (coordinates + 1) * (last / 2) : ((coordinates + 1) * size - 1) / 2;
  const auto corner = [&](const Term& pixel, const Term& weight) -> Corner {
    const Term inside = pixel.apply(Unary::Kind::kRelu).apply(Binary::Kind::kMin, last);
    if (op.padding_mode == GridSample::Padding::kBorder) return {inside.cast(DType::kInt64), weight};
    const Term is_inside = (pixel - inside).apply(Unary::Kind::kAbs).apply(Binary::Kind::kLess, size.number(0.5));
    return {inside.cast(DType::kInt64), weight * is_inside.cast(size->dtype())};
  };
  if (op.mode == GridSample::Mode::kNearest) return {corner(position.apply(Unary::Kind::kRound), size.number(1))};
  const Term before = position.apply(Unary::Kind::kFloor);
  const Term after = before + 1;
  return {corner(before, after - position), corner(after, position - before)};
}

}  // namespace

std::vector<Operand*> GridSample::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* shape = inputs[0]->shape();
  const bool is_simple = mode != Mode::kCubic && padding_mode != Padding::kReflection && is_float(inputs[0]->dtype());
  if (!is_simple || shape == nullptr || shape->size() > 5) return {};
  const auto rank = std::ssize(*shape);
  const Term x = widened(builder, inputs[0]);
  const Term grid = widened(builder, inputs[1]);

  // Indices count the pixels of the whole batch, and like weights have the shape [N, ..., 1].
  std::vector<Corner> corners = {{along_axis(count_to(builder, x.size(0), DType::kInt64), 0, rank), grid.number(1)}};
  for (int64_t axis = 2; axis < rank; ++axis) {
    const Term size = x.size(axis);
    const Term coordinates = grid.slice(rank - 1, rank - 1 - axis, rank - axis);
    const std::vector<Corner> along = corners_along_axis(*this, coordinates, size.cast(grid->dtype()));
    std::vector<Corner> combined;
    for (const Corner& outer : corners) {
      const Term start = outer.index * size;
      for (const Corner& inner : along) {
        combined.push_back({start + inner.index, axis == 2 ? inner.weight : outer.weight * inner.weight});
      }
    }
    corners = combined;
  }
  const Term pixels = x.transpose(channels_to_last(rank)).apply(Flatten{rank - 1});
  std::optional<Term> sum;
  for (const Corner& corner : corners) {
    const Term values = pixels.apply(Gather{}, {corner.index.squeeze({rank - 1})});
    const Term part = values * corner.weight.cast(x->dtype());
    sum = sum ? *sum + part : part;
  }
  return {sum->transpose(inverse(channels_to_last(rank))).cast(inputs[0]->dtype())};
}

}  // namespace edgewise::ops
