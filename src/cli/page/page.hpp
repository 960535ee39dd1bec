#pragma once

#include "cli/json_parts.hpp"
#include "driver/convert.hpp"
#include "driver/survey.hpp"
#include "driver/vendor/check.hpp"

// The page that --report writes. These give its data, which the scripts in this folder draw.

namespace edgewise::cli {

Json conversion_page(const ConversionReport& report, const std::string& target, const Survey& survey);

/// The survey is of the second file, and holds the comparison.
Json comparison_page(const std::string& first, const std::string& second, const Survey& survey);

Json check_page(const CheckReport& report);

void write_page(const std::string& path, Json data, std::span<const std::string> notices);

/// page.html with the style and the scripts inside it. CMake writes this function.
std::string_view page_template();

}  // namespace edgewise::cli
