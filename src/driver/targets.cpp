#include "driver/targets.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "targets/cpu/cpu_target.hpp"
#include "targets/dataflow/dataflow_target.hpp"
#include "targets/dataflow/description.hpp"
#include "targets/vendor/akida/quantizer.hpp"
#include "targets/vendor/tensorrt/tensorrt.hpp"
#include "targets/vta/description.hpp"
#include "targets/vta/vta_target.hpp"

namespace edgewise {
namespace {

using Family = vendor::Vendor::Family;

/// Quantizes as a vendor's tool chain would, so that `eval` and `compare` tell the accuracy without the device.
class EmulatedTarget : public CpuTarget {
 public:
  explicit EmulatedTarget(const vendor::Vendor& vendor) : name_(vendor.name), family_(vendor.family) {}

  std::string_view name() const override { return name_; }
  Scheme scheme() const override { return vendor::kTensorRtScheme; }
  OwnQuantizer own_quantizer() const override { return family_ == Family::kAkida ? vendor::akida::quantize : nullptr; }

  std::string caveat() const override {
    return fmt::format(
        "This emulates the arithmetic of {} on a CPU. 'edgewise export' writes the model for the device.", name_);
  }

 private:
  std::string name_;
  Family family_;
};

[[noreturn]] void refuse_target(std::string_view name) {
  constexpr std::array kJetsonWords = {"jetson", "jetpack", "orin", "xavier", "tx2"};
  const std::string lower = lower_case(name);
  if (std::ranges::none_of(kJetsonWords, [&](const char* word) { return lower.find(word) != std::string::npos; })) {
    fail_usage(
        "there is no target '{}'; --target takes {}, a name such as jetpack-5.1, or the path of a vta_config.json or "
        "of a fabric's description",
        name, join(target_names()));
  }
  std::vector<std::string> jetpacks;
  for (const vendor::Alias& alias : vendor::jetpack_names()) {
    jetpacks.emplace_back(alias.name);
  }
  fail_usage(
      "there is no target '{}'. A Jetson goes by its JetPack, which 'apt show nvidia-jetpack' tells on the board; "
      "take that or the next older of {}",
      name, join(jetpacks));
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names = {std::string(CpuTarget().name())};
  for (const std::vector<std::string>& more : {vta::stock_names(), dataflow::stock_names(), vendor::vendor_names()}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  return names;
}

std::string describe_fabric(std::string_view name) {
  const std::optional<std::string> description = dataflow::stock_description(name);
  if (!description) fail_usage("--describe needs a --target that is one of {}", join(dataflow::stock_names()));
  return *description;
}

std::optional<vendor::Vendor> find_vendor_target(std::string_view name, vendor::TensorRtOptions options) {
  std::optional<vendor::Vendor> found = vendor::find_vendor(name, options);
  if (found) return found;
  if (name != CpuTarget().name() && !dataflow::find_fabric(name) && !vta::find_config(name)) refuse_target(name);
  if (options.uses_dla || options.is_implicit) {
    fail_usage("--dla and --implicit are for TensorRT, and not for {}", name);
  }
  return std::nullopt;
}

std::unique_ptr<Target> find_target(std::string_view name, const dataflow::MapOptions& mapping) {
  // A file's name is no part of an engine.
  const auto name_or = [&](const char* kind) { return name.ends_with(".json") ? kind : std::string(name); };
  if (const std::optional<dataflow::Fabric> fabric = dataflow::find_fabric(name)) {
    return std::make_unique<dataflow::DataflowTarget>(name_or("dataflow"), *fabric, mapping);
  }
  if (mapping != dataflow::MapOptions()) {
    fail_usage("the flags of the mapper are for a fabric such as dataflow-8, and not for {}", name);
  }
  if (const std::optional<vta::Config> config = vta::find_config(name)) {
    return std::make_unique<vta::VtaTarget>(name_or("vta"), *config);
  }
  const std::optional<vendor::Vendor> found = find_vendor_target(name);
  if (!found) return std::make_unique<CpuTarget>();
  if (found->family == Family::kHailo) {
    fail_usage(
        "the compiler of {0} quantizes in a way of its own, which is not public; 'edgewise export --target {0}' writes "
        "the model for it",
        found->name);
  }
  return std::make_unique<EmulatedTarget>(*found);
}

}  // namespace edgewise
