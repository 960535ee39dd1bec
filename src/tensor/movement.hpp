#pragma once

#include "tensor/tensor.hpp"

// Plain ways to move elements, whatever their type.

namespace edgewise {

/// A way to read a dense tensor: element `index` of the view is element `offset + dot(index, strides)` of the tensor.
struct StridedView {
  Extents extents;
  Extents strides;
  int64_t offset = 0;
};

/// Copies what `view` sees. The view must stay within `source`.
Tensor materialize(const Tensor& source, const StridedView& view);

Tensor transposed(const Tensor& source, const Permutation& permutation);
Tensor broadcast_to(const Tensor& source, const Extents& extents);

/// The parts agree in type, and in size on every other axis.
Tensor concatenated(std::span<const Tensor> parts, size_t axis);

}  // namespace edgewise
