#include "ops/indexing/positions.hpp"

#include <numeric>

#include "base/error.hpp"
#include "ops/movement/gather.hpp"
#include "ops/shape/generators.hpp"

namespace edgewise::ops {

void expect_indices(const Inference& node, size_t index) {
  const DType dtype = node.dtype(index);
  if (dtype == DType::kInt32 || dtype == DType::kInt64) return;
  fail("input {} must be int32 or int64, but is {}", index, name_of(dtype));
}

void expect_one_number(const Inference& node, size_t index, std::string_view what) {
  node.dtype(index);  // fails for a sequence
  const Type& type = node.input(index).type;
  if (type.shape && differs(product(*type.shape), 1)) fail("{} must be one number, but is {}", what, type.to_string());
}

int64_t position_of(int64_t index, int64_t size) {
  if (index < -size || index >= size) fail("index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

Term positions_along(Builder& builder, const Term& x, int64_t axis) {
  constexpr int64_t kLongestConstant = 1 << 16;
  const Shape* shape = x->shape();
  const Dim size = shape != nullptr ? (*shape)[normalize_axis(axis, shape->size())] : Dim::unknown();
  if (size.is_static() && size.value() <= kLongestConstant) {  // a constant needs no opset with Range
    std::vector<int64_t> positions(size.value());
    std::iota(positions.begin(), positions.end(), 0);
    return x.list(positions);
  }
  const Term limit = x.sizes().apply(Gather{}, {builder.constant(Tensor::scalar(axis))});
  return limit.number(0).apply(Range{}, {limit, limit.number(1)});
}

}  // namespace edgewise::ops
