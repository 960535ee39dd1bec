#pragma once

#include <memory>
#include <string_view>

#include "engine/engine.hpp"
#include "runtime/device_options.hpp"

namespace edgewise {

namespace kernels {
struct KernelSet;
}
namespace runtime {
class DataflowExecutor;
class VtaExecutor;
class WeightCache;
}  // namespace runtime

/// An engine made ready for this processor. It is immutable: any number of contexts, on any threads, share it and its
/// packed weights.
class Executable {
 public:
  /// An empty `instruction_set` picks the fastest; "portable" always exists. The program has been validated.
  explicit Executable(Engine engine, std::string_view instruction_set = "", const DeviceOptions& device = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  const Engine& engine() const { return engine_; }
  std::string_view instruction_set() const;

  const kernels::KernelSet& kernel_set() const { return kernels_; }
  runtime::WeightCache& weight_cache() const { return *weights_; }
  runtime::VtaExecutor& vta() const { return *vta_; }
  runtime::DataflowExecutor& dataflow() const { return *dataflow_; }

 private:
  Engine engine_;
  const kernels::KernelSet& kernels_;
  std::unique_ptr<runtime::WeightCache> weights_;
  std::unique_ptr<runtime::VtaExecutor> vta_;
  std::unique_ptr<runtime::DataflowExecutor> dataflow_;
};

}  // namespace edgewise
