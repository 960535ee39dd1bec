#pragma once

#include <cstddef>
#include <memory>

namespace edgewise {

inline constexpr size_t kLargePageBytes = size_t{2} << 20;

/// As allocate_aligned, but on large pages where the system has them and they are filled. That spares most page faults
/// and most misses in the address cache.
std::shared_ptr<std::byte> allocate_on_large_pages(size_t size);

}  // namespace edgewise
