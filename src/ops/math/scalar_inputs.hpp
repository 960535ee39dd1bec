#pragma once

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {

/// A list of one passes too, as some exporters write it so.
inline void expect_one_number(const Inference& node, size_t index, std::string_view what) {
  const std::optional<Shape>& shape = node.input(index).type.shape;
  if (shape && differs(product(*shape), 1)) {
    fail("{} must be one number, but has the shape {}", what, format_shape(*shape));
  }
}

/// The integer that an input holds, or an unknown. Fails if that is less than `least`.
inline Dim scalar_size(const Inference& node, size_t index, std::string_view what, int64_t least) {
  expect_one_number(node, index, what);
  const std::optional<Shape> content = node.dims(index);
  Dim size = content ? content->front() : Dim::unknown();
  if (size.is_static() && size.value() < least) fail("{} must be at least {}, but is {}", what, least, size.value());
  return size;
}

}  // namespace edgewise::ops
