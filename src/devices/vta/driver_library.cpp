#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/vta/driver.hpp"

namespace edgewise::vta {
namespace {

/// A year. Much more would overflow the clock.
constexpr double kLongestWaitSeconds = 3e7;

/// The ten functions of the C interface. The library stays loaded, since a run that hangs never leaves it.
struct Functions {
  explicit Functions(const std::string& path) {
    // Lazily, as stock libraries also hold parts of TVM that are never called. A bare name would be searched for.
    const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
    void* library = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) fail("cannot load the VTA driver '{}': {}", path, ::dlerror());
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(::dlsym(library, name));
      if (function == nullptr) fail("'{}' is no VTA driver: it lacks {}", path, name);
    };
    find(open, "VTADeviceAlloc");
    find(close, "VTADeviceFree");
    find(run, "VTADeviceRun");
    find(allocate, "VTAMemAlloc");
    find(release, "VTAMemFree");
    find(physical_address, "VTAMemGetPhyAddr");
    find(copy_from_host, "VTAMemCopyFromHost");
    find(copy_to_host, "VTAMemCopyToHost");
    find(flush, "VTAFlushCache");
    find(invalidate, "VTAInvalidateCache");
  }

  void* (*open)() = nullptr;
  void (*close)(void*) = nullptr;
  int (*run)(void*, uint32_t, uint32_t, uint32_t) = nullptr;
  void* (*allocate)(size_t, int) = nullptr;
  void (*release)(void*) = nullptr;
  uint32_t (*physical_address)(void*) = nullptr;
  void (*copy_from_host)(void*, const void*, size_t) = nullptr;
  void (*copy_to_host)(void*, const void*, size_t) = nullptr;
  void (*flush)(void*, uint32_t, int) = nullptr;
  void (*invalidate)(void*, uint32_t, int) = nullptr;
};

class DriverLibrary final : public Driver {
 public:
  DriverLibrary(const std::string& path, const Config& config, double timeout_seconds)
      : path_(path),
        functions_(path),
        // The DE10-Nano's port is coherent, and its driver aborts when asked to maintain the cache.
        maintains_cache_(config.board != Board::kDe10Nano),
        timeout_(std::min(timeout_seconds, kLongestWaitSeconds)),
        device_(functions_.open()) {
    if (device_ == nullptr) fail("the VTA driver '{}' cannot open its device; on a board it needs root", path_);
  }

  DriverLibrary(const DriverLibrary&) = delete;
  DriverLibrary& operator=(const DriverLibrary&) = delete;

  ~DriverLibrary() override {
    if (has_hung_) return;  // the device may yet write to its memory
    for (void* buffer : buffers_) {
      functions_.release(buffer);
    }
    functions_.close(device_);
  }

  Address allocate(int64_t size) override {
    void* buffer = functions_.allocate(static_cast<size_t>(size), 1);
    if (buffer == nullptr || reinterpret_cast<intptr_t>(buffer) == -1) {
      fail("the VTA driver '{}' cannot allocate {} more; reserve more contiguous memory with the kernel's cma= option",
           path_, format_bytes(size));
    }
    buffers_.push_back(buffer);
    return {static_cast<std::byte*>(buffer), functions_.physical_address(buffer)};
  }

  void write(Address target, std::span<const std::byte> bytes) override {
    expect_alive();
    functions_.copy_from_host(target.host, bytes.data(), bytes.size());
    if (!maintains_cache_) return;
    functions_.flush(target.host, static_cast<uint32_t>(target.physical), static_cast<int>(bytes.size()));
  }

  void read(Address source, std::span<std::byte> bytes) override {
    if (maintains_cache_) {
      functions_.invalidate(source.host, static_cast<uint32_t>(source.physical), static_cast<int>(bytes.size()));
    }
    functions_.copy_to_host(bytes.data(), source.host, bytes.size());
  }

  /// The driver's own limit counts polls, and some drivers ignore it. So a second thread calls it, and this one keeps
  /// the time.
  void run(int64_t physical, int64_t instructions) override {
    constexpr uint32_t kPolls = uint32_t{1} << 31;
    expect_alive();
    std::packaged_task<int()> call([run = functions_.run, device = device_, physical, instructions] {
      return run(device, static_cast<uint32_t>(physical), static_cast<uint32_t>(instructions), kPolls);
    });
    std::future<int> status = call.get_future();
    std::thread caller(std::move(call));
    has_hung_ = true;
    if (status.wait_for(timeout_) != std::future_status::ready) {
      caller.detach();
      fail("the device did not finish within {:g} s; {}, or allow more time", timeout_.count(), kAdvice);
    }
    caller.join();
    if (status.get() != 0) fail("the VTA driver '{}' reports that the run did not finish; {}", path_, kAdvice);
    has_hung_ = false;
  }

 private:
  static constexpr std::string_view kAdvice =
      "load the bitstream again, and check that it has the engine's revision and sizes";

  void expect_alive() const {
    if (has_hung_) fail("an earlier run of the device did not finish; {}", kAdvice);
  }

  std::string path_;
  Functions functions_;
  bool maintains_cache_;
  std::chrono::duration<double> timeout_;
  void* device_;
  std::vector<void*> buffers_;
  bool has_hung_ = false;
};

}  // namespace

std::unique_ptr<Driver> open_driver_library(const std::string& path, const Config& config, double timeout_seconds) {
  return std::make_unique<DriverLibrary>(path, config, timeout_seconds);
}

}  // namespace edgewise::vta
