#pragma once

#include <string>
#include <string_view>

#include "quant/moments.hpp"

// The file beside a plan: a CBOR map of layers, each a map of its fields, with the lists as little-endian float32.

namespace edgewise {

std::string encode_moments(const LayerMoments& layers);

/// Fails on any other CBOR, and unless the moments of every layer are sound.
LayerMoments decode_moments(std::string_view bytes);

}  // namespace edgewise
