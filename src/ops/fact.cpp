#include "ops/fact.hpp"

namespace edgewise {

std::optional<Shape> Fact::dims() const {
  if (!constant) return elements;
  if (is_float(constant->dtype()) || constant->count() > kSmallTensor) return std::nullopt;
  return shape_of(constant->to_integers());
}

std::optional<std::vector<int64_t>> Fact::integers() const {
  if (!constant) return std::nullopt;
  return constant->to_integers();
}

}  // namespace edgewise
