#include "runtime/vta_executor.hpp"

#include "base/error.hpp"
#include "devices/vta/simulator.hpp"
#include "ops/layers/vta_region.hpp"
#include "runtime/device_steps.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {
namespace {

using ops::VtaRegion;

vta::ImageShape shape_at(const int64_t* numbers) { return {numbers[0], numbers[1], numbers[2], numbers[3]}; }

vta::Image image_of(const Program& program, const Step& step, const VtaRegion& region) {
  const std::span<const std::byte> stream = stored_code(program, step, VtaRegion::kStream);
  const std::span<const std::byte> constants = stored_code(program, step, VtaRegion::kConstants);
  const vta::Config config = vta::parse_config(region.config);
  vta::Image image{
      config, vta::decode(config, stream), region.scratch_sizes, region.constant_sizes, {constants, nullptr}};
  const std::vector<int64_t>& inputs = region.input_ports;
  for (size_t first = 0; first + VtaRegion::kInputNumbers <= inputs.size(); first += VtaRegion::kInputNumbers) {
    const int64_t* port = &inputs[first];
    image.inputs.push_back({port[4], shape_at(port), {port[5], port[6], port[7], port[8]}, shape_at(port + 9)});
  }
  const std::vector<int64_t>& outputs = region.output_ports;
  for (size_t first = 0; first + VtaRegion::kOutputNumbers <= outputs.size(); first += VtaRegion::kOutputNumbers) {
    const int64_t* port = &outputs[first];
    image.outputs.push_back({port[4], shape_at(port), port[5]});
  }
  vta::check_addresses(image);
  return image;
}

}  // namespace

VtaCode::VtaCode(const Program& program) {
  for_each_device_step(program, [this](const Program& owner, const Step& step) {
    const auto* region = step.op.as<VtaRegion>();
    if (region == nullptr) return;
    images.push_back(image_of(owner, step, *region));
    if (images.back().config != images.front().config) fail("it is for another device than the steps before it");
    steps.push_back(&step);
  });
}

VtaExecutor::VtaExecutor(const Program& program, const DeviceOptions& options) : code_(program) {
  for (size_t i = 0; i < code_.steps.size(); ++i) {
    indices_[code_.steps[i]] = i;
  }
  if (options.vta_driver.empty()) return;
  if (code_.images.empty()) {
    fail_usage("nothing here runs on VTA, so '{}' would go unused; compile with a target such as vta-pynq",
               options.vta_driver);
  }
  const vta::Config& config = code_.images.front().config;
  device_ = std::make_unique<vta::Device>(
      vta::open_driver_library(options.vta_driver, config, options.vta_timeout_seconds), code_.images);
}

void VtaExecutor::run(const Step& step, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) {
  std::call_once(is_loaded_, [this] {
    if (device_) return;
    device_ =
        std::make_unique<vta::Device>(std::make_unique<vta::Simulator>(code_.images.front().config), code_.images);
  });
  device_->run(indices_.at(&step), inputs.subspan(VtaRegion::kFirstTensor), outputs);
}

std::optional<Launch> plan_vta_region(const LaunchRequest& request) {
  if (request.as<VtaRegion>() == nullptr) return std::nullopt;
  return Launch{"vta", [executor = &request.vta, step = &request.step](const StepData& data) {
                  executor->run(*step, data.inputs, data.outputs);
                }};
}

}  // namespace edgewise::runtime
