#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace edgewise {

/// Memory is aligned to a cache line wherever kernels read it.
inline constexpr size_t kAlignment = 64;

/// Zeroed memory at a multiple of kAlignment. Fails with a clear error when the machine cannot give it.
std::shared_ptr<std::byte> allocate_aligned(size_t size);

/// Read-only bytes that keep their storage alive: a mapped file, a string, or a part of either.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  static SharedBytes copy_of(std::string_view text);
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

/// The CRC-32 of zip and PNG, continued from `previous`.
uint32_t checksum(std::span<const std::byte> bytes, uint32_t previous = 0);

}  // namespace edgewise
