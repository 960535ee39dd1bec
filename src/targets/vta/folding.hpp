#pragma once

#include "targets/vta/layer.hpp"

namespace edgewise::vta {

/// An image of three channels fills few lanes of a block. Where a term strides, space-to-depth gives the same sums in
/// fewer steps: 7x7 taps on 3 channels become 4x4 on 12. This rewrites the term of the layer for the folded image if
/// that pays, and returns how the host must pack it.
Fold fold_if_faster(const Config& config, Layer& layer, size_t term);

}  // namespace edgewise::vta
