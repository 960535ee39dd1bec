#include "runtime/executable.hpp"

#include "kernels/kernel_set.hpp"
#include "runtime/dataflow_executor.hpp"
#include "runtime/vta_executor.hpp"
#include "runtime/weight_cache.hpp"

namespace edgewise {

Executable::Executable(Engine engine, std::string_view instruction_set, const DeviceOptions& device)
    : engine_(std::move(engine)),
      kernels_(kernels::kernels_for(instruction_set)),
      weights_(std::make_unique<runtime::WeightCache>(engine_.file)),
      vta_(std::make_unique<runtime::VtaExecutor>(engine_.program, device)),
      dataflow_(std::make_unique<runtime::DataflowExecutor>(engine_.program, device)) {}

Executable::~Executable() = default;

std::string_view Executable::instruction_set() const { return kernels_.name; }

}  // namespace edgewise
