// The simulator behind VTA's C interface, as libedgewise_vta_simulator.so. That interface has no word for the
// configuration, so it comes from the variable EDGEWISE_VTA, as in "TARGET=ultra96,HW_VER=0.0.1".
//
// It is as strict as a board can be. The host works on a copy of each buffer, which only flushing and invalidating
// exchange with the device's. As a DE10-Nano it has no such copy, and fails the run after either call.

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "devices/vta/simulator.hpp"

namespace edgewise::vta {
namespace {

class SimulatedBoard {
 public:
  explicit SimulatedBoard(const Config& config) : is_coherent_(config.board == Board::kDe10Nano), simulator_(config) {}

  void* allocate(size_t size) {
    const Address address = simulator_.allocate(static_cast<int64_t>(size));
    Buffer buffer{address.physical, std::vector<std::byte>(is_coherent_ ? 0 : size)};
    void* host = is_coherent_ ? address.host : buffer.cache.data();
    buffers_.emplace(host, std::move(buffer));
    return host;
  }

  void release(void* host) {
    simulator_.release(buffers_.at(host).physical);
    buffers_.erase(host);
  }

  uint32_t physical_address(void* host) const { return static_cast<uint32_t>(buffers_.at(host).physical); }

  void maintain_cache(void* host, uint32_t physical, int size, bool flushes) {
    has_failed_ = has_failed_ || is_coherent_;
    if (is_coherent_) fail("the DE10-Nano's driver does not maintain the cache");
    std::byte* device = simulator_.find(physical, size);
    std::memcpy(flushes ? device : host, flushes ? host : device, size);
  }

  bool run(uint32_t physical, uint32_t instructions) {
    if (!has_failed_) simulator_.run(physical, instructions);
    return !has_failed_;
  }

 private:
  struct Buffer {
    int64_t physical;
    std::vector<std::byte> cache;
  };

  bool is_coherent_;
  bool has_failed_ = false;
  Simulator simulator_;
  std::map<void*, Buffer> buffers_;
};

/// Never destroyed: a run that has timed out may still be going on when the process ends.
struct Process {
  std::mutex mutex;
  std::unique_ptr<SimulatedBoard> board;
};

Process& process() {
  static auto* const kProcess = new Process;
  return *kProcess;
}

/// No exception may leave a C function, so errors are printed. Returns whether there was none.
bool with_board(FunctionRef<void(SimulatedBoard&)> work) {
  const std::lock_guard lock(process().mutex);
  try {
    std::unique_ptr<SimulatedBoard>& board = process().board;
    const char* settings = std::getenv("EDGEWISE_VTA");
    if (!board) board = std::make_unique<SimulatedBoard>(parse_config(settings != nullptr ? settings : ""));
    work(*board);
    return true;
  } catch (const std::exception& error) {
    fmt::print(stderr, "VTA simulator: {}\n", error.what());
    return false;
  }
}

}  // namespace
}  // namespace edgewise::vta

using edgewise::vta::SimulatedBoard;
using edgewise::vta::with_board;

#pragma GCC visibility push(default)
extern "C" {

void* VTADeviceAlloc() {
  void* handle = nullptr;
  with_board([&](SimulatedBoard& board) { handle = &board; });
  return handle;
}

void VTADeviceFree(void* /*handle*/) {}

int VTADeviceRun(void* /*handle*/, uint32_t physical, uint32_t instructions, uint32_t /*polls*/) {
  bool has_finished = false;
  with_board([&](SimulatedBoard& board) { has_finished = board.run(physical, instructions); });
  return has_finished ? 0 : 1;
}

void* VTAMemAlloc(size_t size, int /*cached*/) {
  void* buffer = nullptr;
  with_board([&](SimulatedBoard& board) { buffer = board.allocate(size); });
  return buffer;
}

void VTAMemFree(void* buffer) {
  with_board([&](SimulatedBoard& board) { board.release(buffer); });
}

uint32_t VTAMemGetPhyAddr(void* buffer) {
  uint32_t physical = 0;
  with_board([&](SimulatedBoard& board) { physical = board.physical_address(buffer); });
  return physical;
}

void VTAMemCopyFromHost(void* target, const void* source, size_t size) { std::memcpy(target, source, size); }

void VTAMemCopyToHost(void* target, const void* source, size_t size) { std::memcpy(target, source, size); }

void VTAFlushCache(void* buffer, uint32_t physical, int size) {
  with_board([&](SimulatedBoard& board) { board.maintain_cache(buffer, physical, size, true); });
}

void VTAInvalidateCache(void* buffer, uint32_t physical, int size) {
  with_board([&](SimulatedBoard& board) { board.maintain_cache(buffer, physical, size, false); });
}

}  // extern "C"
#pragma GCC visibility pop
