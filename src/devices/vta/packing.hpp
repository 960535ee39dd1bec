#pragma once

#include "devices/vta/image.hpp"

// Between the host's channels-last tensors and the device's blocks.

namespace edgewise::vta {

/// Fills all of `packed`, with zeros where the tensor has nothing.
void pack(const Config& config, const InputPort& port, const std::byte* codes, std::span<std::byte> packed);

/// Writes int8 codes, or sums as float32.
void unpack(const Config& config, const OutputPort& port, std::span<const std::byte> packed, std::byte* result);

}  // namespace edgewise::vta
