#include "base/bytes.hpp"

#include <cstdlib>
#include <cstring>
#include <limits>

#include <zlib.h>

#include "base/error.hpp"

namespace edgewise {

std::shared_ptr<std::byte> allocate_aligned(size_t size) {
  // calloc leaves large blocks untouched, so pages that nobody writes cost nothing.
  const bool plausible = size < std::numeric_limits<size_t>::max() / 2;
  void* block = plausible ? std::calloc(size + kAlignment, 1) : nullptr;
  if (block == nullptr) fail("out of memory: cannot allocate {} bytes", size);
  const std::shared_ptr<void> owner(block, std::free);
  size_t space = size + kAlignment;
  return {owner, static_cast<std::byte*>(std::align(kAlignment, size, block, space))};
}

SharedBytes SharedBytes::copy_of(std::string_view text) {
  const std::shared_ptr<std::byte> storage = allocate_aligned(text.size());
  if (!text.empty()) std::memcpy(storage.get(), text.data(), text.size());
  return {{storage.get(), text.size()}, storage};
}

uint32_t checksum(std::span<const std::byte> bytes, uint32_t previous) {
  if (bytes.empty()) return previous;
  return crc32_z(previous, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace edgewise
