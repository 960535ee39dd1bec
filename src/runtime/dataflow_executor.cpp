#include "runtime/dataflow_executor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "devices/dataflow/footprint.hpp"
#include "ops/layers/dataflow_region.hpp"
#include "runtime/device_steps.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {
namespace {

using ops::DataflowRegion;

dataflow::Image image_of(const Program& program, const Step& step) {
  dataflow::Image image = dataflow::decode(stored_code(program, step, DataflowRegion::kImage));
  dataflow::validate(image.fabric, dataflow::network_of(image.code), image.mapping);
  return image;
}

bool fits(const Fact* fact, const dataflow::HostTensor& host, int64_t count) {
  return fact != nullptr && fact->type.dtype == host.dtype && product(*fact->type.shape) == count;
}

void check_ports(const dataflow::Code& code, const LaunchRequest& request) {
  bool all_fit = request.inputs.size() == DataflowRegion::kFirstTensor + code.inputs.size() &&
                 request.outputs.size() == code.outputs.size();
  for (size_t i = 0; all_fit && i < code.inputs.size(); ++i) {
    all_fit = fits(request.inputs[DataflowRegion::kFirstTensor + i], code.inputs[i].host, code.inputs[i].stream.size());
  }
  for (size_t i = 0; all_fit && i < code.outputs.size(); ++i) {
    all_fit = fits(request.outputs[i], code.outputs[i].host, count_elements(code.outputs[i].source.view.extents));
  }
  if (!all_fit) fail("its tensors are not those that it was compiled for");
}

}  // namespace

DataflowExecutor::DataflowExecutor(const Program& program, const DeviceOptions& options)
    : interpreter_(options.dataflow_interpreter) {
  for_each_device_step(program, [this](const Program& owner, const Step& step) {
    if (!step.op.is<DataflowRegion>()) return;
    Region& region = regions_.emplace_back();
    region.step = &step;
    region.image = image_of(owner, step);
  });
}

DataflowExecutor::Region& DataflowExecutor::region_of(const Step& step) {
  return *std::ranges::find(regions_, &step, &Region::step);
}

void DataflowExecutor::run(Region& region, std::span<const std::byte* const> inputs,
                           std::span<std::byte* const> outputs) const {
  const dataflow::Code& code = region.image.code;
  std::vector<dataflow::Frame> frames;
  for (size_t i = 0; i < code.inputs.size(); ++i) {
    frames.push_back(dataflow::to_frame(code.inputs[i], inputs[DataflowRegion::kFirstTensor + i]));
  }
  if (interpreter_ != nullptr) {
    interpreter_(code, frames);
  } else {
    std::call_once(region.is_loaded, [&] { region.simulator.emplace(region.image); });
    region.simulator->run(frames);
  }
  for (size_t i = 0; i < code.outputs.size(); ++i) {
    dataflow::from_frame(code.outputs[i], frames[code.outputs[i].source.stream], outputs[i]);
  }
}

std::optional<Launch> plan_dataflow_region(const LaunchRequest& request) {
  if (request.as<DataflowRegion>() == nullptr) return std::nullopt;
  DataflowExecutor::Region& region = request.dataflow.region_of(request.step);
  check_ports(region.image.code, request);
  return Launch{"dataflow", [executor = &request.dataflow, &region](const StepData& data) {
                  executor->run(region, data.inputs, data.outputs);
                }};
}

}  // namespace edgewise::runtime
