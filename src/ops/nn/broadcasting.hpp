#pragma once

#include "base/error.hpp"
#include "tensor/type.hpp"

namespace edgewise::ops {

/// Broadcasting in one direction, as for a bias. Fails when `shape` provably cannot become `target`.
inline void expect_broadcasts_to(const Shape& shape, const Shape& target, std::string_view what) {
  bool fits = shape.size() <= target.size();
  for (size_t i = 0; fits && i < shape.size(); ++i) {
    fits = !differs(shape[i], 1) || !differs(shape[i], target[target.size() - shape.size() + i]);
  }
  if (!fits) {
    fail("{} has the shape {}, which does not broadcast to {}", what, format_shape(shape), format_shape(target));
  }
}

}  // namespace edgewise::ops
