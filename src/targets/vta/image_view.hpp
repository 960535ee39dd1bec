#pragma once

#include "ir/patch.hpp"

// The device knows only images, channels last. These two cancel where one follows the other.

namespace edgewise::vta {

/// A tensor of known shape, whose channels are axis 1 or the last. The rows of a matrix become pixels, and are shared
/// out among as many as `samples` images.
Value* to_image(Patch& patch, Value* value, size_t axis, int64_t samples);

/// Back into the shape of `original`. An image of codes also takes its meaning.
Value* from_image(Patch& patch, Value* image, const Value& original, size_t axis);

}  // namespace edgewise::vta
