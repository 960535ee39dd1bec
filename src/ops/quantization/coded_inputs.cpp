#include "ops/quantization/coded_inputs.hpp"

#include "base/error.hpp"
#include "ops/movement/expand.hpp"
#include "ops/quantization/linear.hpp"

namespace edgewise::ops {

Term CodedInputs::operator[](size_t index) const {
  if (optional(index) == nullptr) fail("input {} is missing", index);
  return {builder_, inputs_[index]};
}

bool CodedInputs::is_single(size_t index) const {
  const Shape* shape = (*this)[index]->shape();
  return shape != nullptr && product(*shape) == 1;
}

void CodedInputs::expect_single(size_t index) const {
  const Shape* shape = (*this)[index]->shape();
  if (shape != nullptr && differs(product(*shape), 1)) {
    fail("input {} must be one number, but has the shape {}", index, format_shape(*shape));
  }
}

Term CodedInputs::scale(size_t index, size_t later_axes) const {
  const Term given = (*this)[index];
  if (!is_float(given->dtype())) fail("input {} must be of a float type, but is {}", index, name_of(given->dtype()));
  const Term wide = given.cast(DType::kFloat32);
  if (given->shape() == nullptr || given->shape()->empty()) return wide;
  if (is_single(index)) return wide.reshape(Extents());
  if (given->shape()->size() > 1 || later_axes == 0) return wide;
  Extents column(1 + later_axes, 1);
  column.front() = -1;
  return wide.reshape(column);
}

Term CodedInputs::numbers(size_t index) const {
  expect_single(index + 1);
  return (*this)[index].apply(Dequantize{}, {scale(index + 1), optional(index + 2)});
}

Term CodedInputs::numbers_along(size_t index, int64_t axis) const {
  Term scales = scale(index + 1);
  Operand* zero_points = optional(index + 2);
  // Runtimes take one of the two by channel and the other for the whole tensor, which DequantizeLinear does not.
  if (zero_points != nullptr && is_single(index + 1) && !is_single(index + 2)) {
    scales = scales.apply(Expand{}, {(*this)[index + 2].sizes()});
  } else if (zero_points != nullptr && !is_single(index + 1) && is_single(index + 2)) {
    zero_points = (*this)[index + 2].apply(Expand{}, {scales.sizes()});
  }
  return (*this)[index].apply(Dequantize{.axis = axis}, {scales, zero_points});
}

Term CodedInputs::codes(const Term& numbers, size_t index, DType dtype) const {
  expect_single(index);
  Operand* zero_point = optional(index + 1);
  return numbers.apply(
      Quantize{}, {scale(index), zero_point != nullptr ? zero_point : builder_.constant(Tensor::zeros(dtype, {}))});
}

Term with_channels_first(const Term& x, FunctionRef<Term(const Term&)> work) {
  if (x->shape()->size() < 3) {
    fail("input 0 must have at least 3 axes, but has the shape {}", format_shape(*x->shape()));
  }
  const Permutation to_last = channels_to_last(x->shape()->size());
  return work(x.transpose(inverse(to_last))).transpose(to_last);
}

}  // namespace edgewise::ops
