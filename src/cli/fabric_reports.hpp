#pragma once

#include "cli/json_parts.hpp"
#include "driver/fabric_report.hpp"

namespace edgewise::cli {

std::string summary_of(const FabricEstimate& estimate);
std::string search_summary_of(const FabricEstimate& estimate);

/// Without the details, it leaves out the layers and the clusters of each context.
std::string as_text(const FabricEstimate& estimate, bool has_details);

Json estimate_json(const FabricEstimate& estimate);

}  // namespace edgewise::cli
