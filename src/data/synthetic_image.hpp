#pragma once

#include "base/random.hpp"
#include "data/image.hpp"

namespace edgewise {

/// A "dead leaves" picture: shaded and striped shapes of all sizes that cover each other. Unlike noise it has the
/// edges, the flat areas and the spectrum of a photo, so a network responds to it much as to one.
Image draw_synthetic_image(int64_t width, int64_t height, Random& random);

}  // namespace edgewise
