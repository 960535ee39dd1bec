#pragma once

#include <map>

#include "devices/vta/core.hpp"
#include "devices/vta/driver.hpp"

namespace edgewise::vta {

/// A device that decodes the bytes of a stream, refuses any that is not portable or has a race, and runs the rest bit
/// for bit as the hardware is specified to.
class Simulator final : public Driver {
 public:
  explicit Simulator(const Config& config) : config_(config), core_(config) {}

  Address allocate(int64_t size) override;
  void write(Address target, std::span<const std::byte> bytes) override;
  void read(Address source, std::span<std::byte> bytes) override;
  void run(int64_t physical, int64_t instructions) override;

  void release(int64_t physical) { allocations_.erase(physical); }

  /// Fails unless the bytes lie within one allocation.
  std::byte* find(int64_t physical, int64_t size);

 private:
  /// A stream that has passed, with the bytes on which that rests.
  struct Verified {
    std::vector<std::byte> code;
    std::vector<Instruction> stream;
    std::vector<std::byte> uops;
  };

  std::vector<std::byte> uops_of(std::span<const Instruction> stream);
  int64_t find_room(int64_t size) const;

  Config config_;
  Core core_;
  std::map<int64_t, std::vector<std::byte>> allocations_;
  std::map<int64_t, Verified> verified_;
};

}  // namespace edgewise::vta
