#pragma once

#include <string_view>

#include "data/image.hpp"

namespace edgewise {

/// Whether the contents start as a JPEG or a PNG does. File names often lie about which.
bool is_image(std::string_view contents);

/// The image, upright. Alpha is dropped, and 16 bits are scaled to 8. A damaged or truncated file is an error.
Image decode_image(std::string_view contents);

}  // namespace edgewise
