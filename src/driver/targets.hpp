#pragma once

#include <memory>
#include <string_view>

#include "targets/common/target.hpp"
#include "targets/dataflow/mapper/mapper.hpp"
#include "targets/vendor/vendor.hpp"

namespace edgewise {

/// For `quantize` and `compile`. A vendor's target has the vendor's arithmetic on this processor. Fails with a list of
/// the targets that there are.
std::unique_ptr<Target> find_target(std::string_view name, const dataflow::MapOptions& mapping = {});

/// For `check` and `export`. Nothing for a target that Edgewise compiles for itself; it fails on an unknown name.
std::optional<vendor::Vendor> find_vendor_target(std::string_view name, vendor::TensorRtOptions options = {});

/// Those that Edgewise compiles for, and then the vendors'.
std::vector<std::string> target_names();

/// The JSON description of a stock fabric, to edit and give as a target.
std::string describe_fabric(std::string_view name);

}  // namespace edgewise
