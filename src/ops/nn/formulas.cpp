#include "ops/nn/formulas.hpp"

#include <numeric>

#include "ops/evaluation.hpp"
#include "ops/movement/steering.hpp"
#include "ops/shape/generators.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {

Term widened(Builder& builder, Operand* x) {
  return Term(builder, x).cast(is_small_float(x->dtype()) ? DType::kFloat32 : x->dtype());
}

std::vector<int64_t> trailing_axes(int64_t axis, const Shape* shape) {
  if (shape == nullptr && (axis >= 0 || axis < -kSmallTensor)) return {};
  std::vector<int64_t> axes(shape != nullptr ? shape->size() - normalize_axis(axis, shape->size()) : -axis);
  std::iota(axes.begin(), axes.end(), -std::ssize(axes));
  return axes;
}

Term along_axis(const Term& list, size_t axis, size_t rank) {
  return axis + 1 < rank ? list.unsqueeze(axes_from(1, rank - axis)) : list;
}

Term count_to(Builder& builder, const Term& count, DType dtype) {
  const std::optional<Tensor>& known = count->fact().constant;
  if (known && known->to_integers().front() <= kLargestStatedCount) {
    const Tensor numbers = evaluate(Range{}, {Tensor::scalar<int64_t>(0), *known, Tensor::scalar<int64_t>(1)});
    return {builder, builder.constant(numbers.cast(dtype))};
  }
  return count.number(0).apply(Range{}, {count.squeeze({0}), count.number(1)}).cast(dtype);
}

Spread spread_over(const Term& x, const std::vector<int64_t>& axes) {
  const Term mean = x.reduce(Reduce::Kind::kMean, axes);
  const Term centred = x - mean;
  return {mean, centred, (centred * centred).reduce(Reduce::Kind::kMean, axes)};
}

}  // namespace edgewise::ops
