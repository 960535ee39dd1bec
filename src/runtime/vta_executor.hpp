#pragma once

#include <map>
#include <mutex>

#include "devices/vta/device.hpp"
#include "engine/program.hpp"
#include "runtime/device_options.hpp"

namespace edgewise::runtime {

/// The code of a program's VtaRegion steps, those of its bodies too, decoded and checked.
struct VtaCode {
  /// Fails on code that may reach memory that is not its own.
  explicit VtaCode(const Program& program);

  std::vector<const Step*> steps;
  std::vector<vta::Image> images;  // one for each
};

/// Runs those steps, on one device for all contexts.
class VtaExecutor {
 public:
  /// A real device is opened and loaded at once. The simulator waits for the first run, which reports never make.
  VtaExecutor(const Program& program, const DeviceOptions& options);

  const VtaCode& code() const { return code_; }

  void run(const Step& step, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs);

 private:
  VtaCode code_;
  std::map<const Step*, size_t> indices_;
  std::once_flag is_loaded_;
  std::unique_ptr<vta::Device> device_;
};

}  // namespace edgewise::runtime
