#include "quant/plan.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/file_draft.hpp"
#include "base/text.hpp"
#include "quant/moments_file.hpp"

namespace edgewise {
namespace {

// Parts of a document are only ever referred to: a copy would recurse as deeply as the file nests.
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

std::vector<float> read_factors(const std::string& name, const Json& entry) {
  const auto is_factor = [](const Json& factor) {
    constexpr double kBound = 1e12;
    return factor.is_number() && factor.get<double>() > 1 / kBound && factor.get<double>() < kBound;
  };
  if (!entry.is_array() || !std::all_of(entry.begin(), entry.end(), is_factor)) {
    fail("the channel factors of '{}' must be a list of numbers between 1e-12 and 1e12", name);
  }
  return entry.get<std::vector<float>>();
}

std::string json_string(const std::string& name) {
  return Json(name).dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Empty where the plan leaves it out.
const Json& read_section(const Json& document, const char* key) {
  static const Json kEmpty = Json::object();
  const Json& section = document.contains(key) ? document[key] : kEmpty;
  if (!section.is_object()) fail("\"{}\" must hold entries by name, within braces", key);
  return section;
}

Scheme read_scheme(const Json& words) {
  if (!words.is_string()) fail(R"(the scheme must be a string, such as "symmetric,per-tensor")");
  try {
    return with_words({}, words.get<std::string>());
  } catch (const Error& error) {
    fail("{}", error.what());  // the fault is the file's, and not a flag's
  }
}

/// An object with one line for each entry.
template <class Entries, class Format>
std::string section_text(std::string_view key, const Entries& entries, const Format& format) {
  std::vector<std::string> lines;
  for (const auto& [name, entry] : entries) {
    lines.push_back(fmt::format("\n    {}: {}", json_string(name), format(entry)));
  }
  return fmt::format("  \"{}\": {{{}\n  }}", key, join(lines, ","));
}

std::string range_text(Range range) { return fmt::format(R"({{"min": {}, "max": {}}})", range.low, range.high); }

std::string factors_text(const std::vector<float>& factors) {
  std::vector<std::string> numbers;
  for (const float factor : factors) {
    numbers.push_back(fmt::format("{}", factor));
  }
  return fmt::format("[{}]", join(numbers));
}

void check_outline(const Json& document) {
  const bool has_version =
      document.is_object() && document.contains("edgewise_plan") && document["edgewise_plan"].is_number();
  if (has_version && document["edgewise_plan"].get<double>() > kPlanFormatVersion) {
    fail("the plan has format version {}, and this Edgewise reads up to {}; upgrade it, or calibrate anew",
         document["edgewise_plan"].get<double>(), kPlanFormatVersion);
  }
  if (!has_version || !document.contains("activations") || !document["activations"].is_object()) {
    fail("this is no quantization plan; --plan-out writes one");
  }
  const std::vector<std::string> keys = {"edgewise_plan", "scheme",      "dequantize_first", "moments",
                                         "float_layers",  "activations", "channel_factors",  "reaches"};
  for (const auto& [key, entry] : document.items()) {
    if (std::ranges::count(keys, key) == 0) fail("a plan has no section \"{}\"; it may have {}", key, join(keys));
  }
}

Clipping read_clipping(const Json& how) {
  if (how == "implied clipping") return Clipping::kImplied;
  if (how == "all clipping") return Clipping::kAll;
  fail(R"("dequantize_first" must be "implied clipping" or "all clipping")");
}

float read_reach(const std::string& name, const Json& entry) {
  if (!entry.is_number() || entry < 0 || entry >= kRoundsToInfinity) {
    fail("the reach of '{}' must be a number from 0 up", name);
  }
  return entry.get<float>();
}

Plan read_plan(const Json& document) {
  check_outline(document);
  Plan plan;
  if (document.contains("dequantize_first")) plan.dequantizes = read_clipping(document["dequantize_first"]);
  for (const auto& [name, entry] : document["activations"].items()) {
    plan.activations[name] = read_range(name, entry);
  }
  for (const auto& [name, entry] : read_section(document, "channel_factors").items()) {
    plan.channel_factors[name] = read_factors(name, entry);
  }
  for (const auto& [name, reason] : read_section(document, "float_layers").items()) {
    if (!reason.is_string()) fail(R"(the float layer '{0}' needs a reason, as in "{0}": "it is sensitive")", name);
    plan.float_layers[name] = reason.get<std::string>();
  }
  for (const auto& [name, entry] : read_section(document, "reaches").items()) {
    plan.reaches[name] = read_reach(name, entry);
  }
  if (document.contains("scheme")) plan.scheme = read_scheme(document["scheme"]);
  return plan;
}

/// Their file lies beside the plan, whatever folder its name gives.
LayerMoments load_moments(const Json& name, const std::filesystem::path& plan_path) {
  if (name.is_null()) return {};
  if (!name.is_string()) fail("they must be named by a string");
  const std::filesystem::path file = std::filesystem::path(name.get<std::string>()).filename();
  return decode_moments(map_file(plan_path.parent_path() / file).text());
}

}  // namespace

// By hand, so that each value has one line to edit, and its numbers have the fewest digits that give the same float.
std::string to_json(const Plan& plan, const std::string& moments_file) {
  std::vector<std::string> parts = {fmt::format("  \"edgewise_plan\": {}", kPlanFormatVersion)};
  if (plan.scheme) parts.push_back("  \"scheme\": " + json_string(words_of(*plan.scheme)));
  if (plan.dequantizes) {
    parts.push_back(
        fmt::format(R"(  "dequantize_first": "{} clipping")", plan.dequantizes == Clipping::kAll ? "all" : "implied"));
  }
  if (!moments_file.empty()) parts.push_back("  \"moments\": " + json_string(moments_file));
  parts.push_back(section_text("float_layers", plan.float_layers, json_string));
  parts.push_back(section_text("activations", plan.activations, range_text));
  parts.push_back(section_text("channel_factors", plan.channel_factors, factors_text));
  if (!plan.reaches.empty()) {
    parts.push_back(section_text("reaches", plan.reaches, [](float reach) { return fmt::format("{}", reach); }));
  }
  return fmt::format("{{\n{}\n}}\n", join(parts, ",\n"));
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

std::string moments_path_for(const std::string& plan_path) {
  return is_stream_file(plan_path) ? "" : plan_path + ".moments";
}

void save_plan(const Plan& plan, const std::string& path) {
  const std::filesystem::path moments_path = moments_path_for(path);
  if (plan.moments.empty() || moments_path.empty()) return write_file(path, to_json(plan));
  std::vector<FileContents> files;
  files.push_back({moments_path, encode_moments(plan.moments)});
  files.push_back({path, to_json(plan, moments_path.filename())});
  write_files(files);
}

Plan load_plan(const std::string& path) {
  const SharedBytes json = map_file(path);
  Plan plan = parse_plan(json.text(), path);
  const Json document = Json::parse(json.text());
  try {
    if (document.contains("moments")) plan.moments = load_moments(document["moments"], path);
  } catch (const Error& error) {
    fail("{}: the plan's moments: {}; calibrate anew, or delete its line \"moments\" to round weights without them",
         path, error.what());
  }
  return plan;
}

}  // namespace edgewise
