#pragma once

#include "driver/vendor/export.hpp"
#include "driver/vendor/target_list.hpp"

// The reports of `check`, `export` and `targets`: for people in vendor_text.cpp, and for programs in vendor_json.cpp.

namespace edgewise::cli {

std::string as_text(const CheckReport& report);
std::string as_text(const ExportReport& report);
std::string as_text(const TargetsReport& report);

std::string as_json(const CheckReport& report);
std::string as_json(const ExportReport& report);
std::string as_json(const TargetsReport& report);

}  // namespace edgewise::cli
