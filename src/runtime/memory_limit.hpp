#pragma once

#include <cstddef>
#include <cstdint>

namespace edgewise::runtime {

/// A size as one to allocate. Fails if it exceeds the memory and swap space that it may use, or what a pointer spans.
size_t within_memory(int64_t bytes);

}  // namespace edgewise::runtime
