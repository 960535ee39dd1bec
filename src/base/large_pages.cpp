#include "base/large_pages.hpp"

#include <limits>

#include <sys/mman.h>

#include "base/bytes.hpp"

namespace edgewise {

std::shared_ptr<std::byte> allocate_on_large_pages(size_t size) {
#if defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)
  // The last page may be a quarter empty.
  const size_t covered = (size + kLargePageBytes / 4) / kLargePageBytes * kLargePageBytes;
  if (covered > 0 && size < std::numeric_limits<size_t>::max() / 2) {
    const size_t mapped = size + 2 * kLargePageBytes;
    void* start = ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED) {
      const std::shared_ptr<void> owner(start, [mapped](void* address) { ::munmap(address, mapped); });
      size_t space = mapped;
      std::align(kLargePageBytes, size, start, space);
      ::madvise(start, covered, MADV_HUGEPAGE);
      return {owner, static_cast<std::byte*>(start)};
    }
  }
#endif
  return allocate_aligned(size);
}

}  // namespace edgewise
