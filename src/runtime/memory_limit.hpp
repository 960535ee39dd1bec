#pragma once

#include <cstddef>
#include <cstdint>

namespace edgewise::runtime {

/// A size as one to allocate. Fails if it exceeds the machine's memory with its swap space, or what a pointer spans.
size_t within_memory(int64_t bytes);

}  // namespace edgewise::runtime
