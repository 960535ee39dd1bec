#include "ops/indexing/positions.hpp"

#include <numeric>

#include "base/error.hpp"
#include "ops/shape/generators.hpp"

namespace edgewise::ops {

int64_t position_of(int64_t index, int64_t size) {
  if (index < -size || index >= size) fail("index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

Term positions_along(const Term& x, int64_t axis) {
  constexpr int64_t kLongestConstant = 1 << 16;
  const Shape* shape = x->shape();
  const Dim size = shape != nullptr ? (*shape)[normalize_axis(axis, shape->size())] : Dim::unknown();
  if (size.is_static() && size.value() <= kLongestConstant) {  // a constant needs no opset with Range
    std::vector<int64_t> positions(size.value());
    std::iota(positions.begin(), positions.end(), 0);
    return x.list(positions);
  }
  const Term limit = x.size(axis).squeeze({0});
  return limit.number(0).apply(Range{}, {limit, limit.number(1)});
}

}  // namespace edgewise::ops
