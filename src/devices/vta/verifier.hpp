#pragma once

#include "devices/vta/dram.hpp"
#include "devices/vta/instruction.hpp"

namespace edgewise::vta {

/// Checks one run against the portability rules P1 to P12 of docs/vta-hardware.md, and every access to a buffer or to
/// DRAM against the order that the tokens give. A stream that passes has one result, however its modules interleave.
/// Of DRAM it reads only the micro-ops.
void verify(const Config& config, std::span<const Instruction> stream, Dram dram);

}  // namespace edgewise::vta
