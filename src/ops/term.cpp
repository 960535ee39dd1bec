#include "ops/term.hpp"

#include <limits>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/where.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/slice.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/shape/shape_of.hpp"

namespace edgewise::ops {

Term Term::number(double value) const { return {*builder_, builder_->scalar(value, *operand_)}; }

Term Term::list(const std::vector<int64_t>& values) const {
  return {*builder_, builder_->constant(Tensor::list(values))};
}

Term Term::apply(const Op& op, const std::vector<Operand*>& further_inputs) const {
  std::vector<Operand*> inputs = further_inputs;
  inputs.insert(inputs.begin(), operand_);
  return {*builder_, builder_->build(op, inputs)};
}

Term Term::apply(Unary::Kind kind) const { return apply(Unary::of(kind)); }
Term Term::apply(Binary::Kind kind, Operand* other) const { return apply(Binary{kind}, {other}); }

Term Term::cast(DType dtype) const { return operand_->dtype() == dtype ? *this : apply(Cast{dtype}); }

Term Term::matmul(Operand* other) const { return apply(MatMul{}, {other}); }

Term Term::reduce(Reduce::Kind kind, const std::vector<int64_t>& axes, bool keep_axes) const {
  return apply(Reduce{.kind = kind, .keepdims = keep_axes, .noop_with_empty_axes = axes.empty()}, {list(axes)});
}

Term Term::select(Operand* where_true, Operand* where_false) const { return apply(Where{}, {where_true, where_false}); }

Term Term::reshape(const std::vector<int64_t>& target) const { return reshape(list(target)); }
Term Term::reshape(const Term& target) const { return apply(Reshape{}, {target}); }
Term Term::transpose(const Permutation& permutation) const { return apply(Transpose{permutation}); }
Term Term::squeeze(const std::vector<int64_t>& axes) const { return apply(Squeeze{}, {list(axes)}); }
Term Term::unsqueeze(const std::vector<int64_t>& axes) const { return apply(Unsqueeze{}, {list(axes)}); }

Term Term::slice(int64_t axis, int64_t begin, int64_t end, int64_t step) const {
  std::vector<Operand*> steering = {list({begin}), list({end}), list({axis})};
  if (step != 1) steering.push_back(list({step}));  // which opsets before 10 cannot say
  return apply(Slice{}, steering);
}

Term Term::sizes() const { return apply(ShapeOf{}); }

Term Term::size(int64_t axis) const {
  return sizes().slice(0, axis, axis == -1 ? std::numeric_limits<int64_t>::max() : axis + 1);
}

Term concat(const std::vector<Term>& parts, int64_t axis) {
  return parts.front().apply(Concat{axis}, {parts.begin() + 1, parts.end()});
}

}  // namespace edgewise::ops
