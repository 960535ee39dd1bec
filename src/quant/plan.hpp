#pragma once

#include <map>
#include <string>

namespace edgewise {

/// The numbers that a value's codes must cover.
struct Range {
  float low = 0;
  float high = 0;

  bool operator==(const Range&) const = default;
};

/// What calibration found, for the user to read, edit and use again. A layer runs in int8 when its input has a range.
struct Plan {
  std::map<std::string, Range> activations;  // by the value's name in the simplified model

  bool operator==(const Plan&) const = default;
};

inline constexpr int kPlanFormatVersion = 1;

std::string to_json(const Plan& plan);

/// Errors name `path`.
Plan parse_plan(std::string_view json, const std::string& path);
Plan load_plan(const std::string& path);

}  // namespace edgewise
