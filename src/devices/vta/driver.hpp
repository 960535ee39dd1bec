#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "devices/vta/config.hpp"

namespace edgewise::vta {

inline constexpr int64_t kPageBytes = 4096;

/// The most that the stock driver allocates at once.
inline constexpr int64_t kMostAllocationBytes = int64_t{1} << 25;

/// A place in the device's memory, as the host and as the device see it.
struct Address {
  std::byte* host = nullptr;
  int64_t physical = 0;

  Address operator+(int64_t bytes) const { return {host + bytes, physical + bytes}; }
};

/// A device, real or simulated. Its memory lasts as long as it does.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual Address allocate(int64_t size) = 0;

  /// These also keep the caches right.
  virtual void write(Address target, std::span<const std::byte> bytes) = 0;
  virtual void read(Address source, std::span<std::byte> bytes) = 0;

  /// Returns when the stream has finished, and fails if it does not.
  virtual void run(int64_t physical, int64_t instructions) = 0;
};

/// Loads a library with VTA's C interface.
std::unique_ptr<Driver> open_driver_library(const std::string& path, const Config& config, double timeout_seconds);

}  // namespace edgewise::vta
