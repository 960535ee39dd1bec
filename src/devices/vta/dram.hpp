#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.hpp"

namespace edgewise::vta {

/// Finds `size` bytes at a physical address. It fails unless they lie within one allocation.
using Dram = FunctionRef<std::byte*(int64_t address, int64_t size)>;

}  // namespace edgewise::vta
