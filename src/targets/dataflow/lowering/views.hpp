#pragma once

#include <optional>

#include "tensor/movement.hpp"

// Transposes, slices, broadcasts and most reshapes take no layer: the next one reads its buffer in another way.

namespace edgewise::dataflow {

StridedView dense_view(const Extents& extents);

/// Axes beyond those of the permutation stay where they are.
StridedView permuted(StridedView view, const Permutation& permutation);

StridedView broadcast_view(const StridedView& view, const Extents& extents);

/// Nothing where no strides give the elements in that order.
std::optional<StridedView> reshaped_view(const StridedView& view, const Extents& extents);

/// The first `count` axes in the order in which their elements arrive.
Permutation arrival_order(const StridedView& view, size_t count);

}  // namespace edgewise::dataflow
