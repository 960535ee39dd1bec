#pragma once

#include "cli/json_parts.hpp"
#include "driver/vendor/export.hpp"
#include "driver/vendor/target_list.hpp"

// The reports of `check`, `export` and `targets`: for people in vendor_text.cpp, and for programs in vendor_json.cpp.

namespace edgewise::cli {

/// What `export` would do about the obstacles. Empty where there are none.
std::string format_forecast(const CheckReport& report);

std::string as_text(const CheckReport& report);
std::string as_text(const ExportReport& report);
std::string as_text(const TargetsReport& report);

Json as_json(const CheckReport& report);
Json as_json(const ExportReport& report);
Json as_json(const TargetsReport& report);

}  // namespace edgewise::cli
