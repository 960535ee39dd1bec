#include "quant/plan.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file.hpp"

namespace edgewise {
namespace {

using Json = nlohmann::json;

/// The shortest digits of the largest float lie a little above it, so that float itself is no bound.
constexpr double kRoundsToInfinity = 0x1.ffffffp127;

Range read_range(const std::string& name, const Json& entry) {
  const auto bound = [&](const char* key) {
    const bool is_given = entry.is_object() && entry.contains(key) && entry[key].is_number();
    if (!is_given || !(std::fabs(entry[key].get<double>()) < kRoundsToInfinity)) {
      fail(R"(the range of '{}' needs a finite "{}", as in {{"min": -1, "max": 2.5}})", name, key);
    }
    return entry[key].get<float>();
  };
  const Range range{bound("min"), bound("max")};
  if (range.low > range.high) fail("the range of '{}' has its min {} above its max {}", name, range.low, range.high);
  return range;
}

Plan read_plan(const Json& document) {
  const bool is_plan = document.is_object() && document.contains("edgewise_plan") &&
                       document["edgewise_plan"].is_number() && document.contains("activations") &&
                       document["activations"].is_object();
  if (!is_plan) fail("this is no quantization plan; --plan-out writes one");
  if (document["edgewise_plan"].get<double>() > kPlanFormatVersion) {
    fail("the plan has format version {}, and this Edgewise reads up to {}; upgrade it, or calibrate anew",
         document["edgewise_plan"].get<double>(), kPlanFormatVersion);
  }
  Plan plan;
  for (const auto& [name, entry] : document["activations"].items()) {
    plan.activations[name] = read_range(name, entry);
  }
  return plan;
}

}  // namespace

// By hand, so that each value has one line to edit, and its numbers have the fewest digits that give the same float.
std::string to_json(const Plan& plan) {
  std::string text = fmt::format("{{\n  \"edgewise_plan\": {},\n  \"activations\": {{", kPlanFormatVersion);
  std::string_view separator;
  for (const auto& [name, range] : plan.activations) {
    const std::string key = Json(name).dump(-1, ' ', false, Json::error_handler_t::replace);
    text += fmt::format("{}\n    {}: {{\"min\": {}, \"max\": {}}}", separator, key, range.low, range.high);
    separator = ",";
  }
  return text + "\n  }\n}\n";
}

Plan parse_plan(std::string_view json, const std::string& path) {
  try {
    return read_plan(Json::parse(json));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("{}: this is not valid JSON:{}", path, message.substr(message.find(']') + 1));
  } catch (const Error& error) {
    throw error.within(path);
  }
}

Plan load_plan(const std::string& path) { return parse_plan(map_file(path).text(), path); }

}  // namespace edgewise
