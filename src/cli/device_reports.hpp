#pragma once

#include "cli/json_parts.hpp"
#include "driver/device_report.hpp"

namespace edgewise::cli {

/// One line, which says that it is modelled.
std::string summary_of(const DeviceEstimate& estimate);

std::string as_text(const DeviceEstimate& estimate);
Json estimate_json(const DeviceEstimate& estimate);

}  // namespace edgewise::cli
