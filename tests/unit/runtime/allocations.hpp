#pragma once

#include <cstdint>

namespace edgewise::testing {

/// How often any thread of this program has called operator new.
int64_t allocations_so_far();

}  // namespace edgewise::testing
