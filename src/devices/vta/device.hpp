#pragma once

#include <mutex>

#include "devices/vta/driver.hpp"
#include "devices/vta/image.hpp"

namespace edgewise::vta {

/// A device with images loaded. They share its memory for activations, and callers on any threads take turns.
class Device {
 public:
  /// Allocates, relocates and copies. The images have passed `check_addresses`, and must outlive it.
  Device(std::unique_ptr<Driver> driver, std::span<const Image> images);

  /// Takes and gives tensors as `pack` and `unpack` do.
  void run(size_t index, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs);

 private:
  struct Run {
    int64_t physical;
    int64_t instructions;
  };

  Address allocate(const Config& config, int64_t size);
  std::vector<Run> load(const Image& image);
  Address scratch_at(int64_t address) const;

  std::unique_ptr<Driver> driver_;
  std::span<const Image> images_;
  std::vector<Address> scratch_;
  std::vector<std::vector<Run>> runs_;  // by image
  std::vector<std::byte> staging_;
  std::mutex mutex_;
};

}  // namespace edgewise::vta
