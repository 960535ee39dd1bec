#include "targets/dataflow/description.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace edgewise::dataflow {
namespace {

using Json = nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr const char* kVersionKey = "edgewise_fabric";

struct Stock {
  std::string_view name;
  std::string_view clusters;
};

constexpr std::array<Stock, 2> kStock = {{
    {"dataflow-8", R"({"value": 8, "basis": "published", "note": "the placements of Hailo's model zoo"})"},
    {"dataflow-4", R"({"value": 4, "basis": "assumed", "note": "Hailo-8L has half the TOPS of Hailo-8"})"},
}};

constexpr std::string_view kStockClusters = R"(
  "controllers_per_cluster": {"value": 16, "basis": "published", "note": "HailoRT numbers them with 4 bits"},
  "units_per_cluster": {"value": 64, "basis": "published", "note": "the most subclusters in the zoo's scripts"},
  "units_per_piece": {"value": 8, "basis": "published", "note": "the most in the zoo's scripts"},
  "macs_per_unit": {"value": 64, "basis": "assumed", "note": "with the clock, it gives the published 26 TOPS"},
  "megahertz": {"value": 400, "basis": "assumed"},
  "bytes_per_cluster": {"value": 3000000, "basis": "assumed"},
  "links_per_cluster": {"value": 16, "basis": "assumed", "note": "one for each controller"},
  "host_bytes_per_cycle": {"value": 8, "basis": "assumed", "note": "3.2 GB/s, as of four lanes of PCIe 3"},
  "context_switch_cycles": {"value": 40000, "basis": "assumed", "note": "0.1 ms, beside loading the weights"},
  "precisions": {"value": ["a8_w8", "a8_w4", "a16_w16"], "basis": "published"}
)";

/// Takes entries out of a description, so that what is left is unknown. It copies none, since a copy recurses as deeply
/// as the file nests.
class Reader {
 public:
  explicit Reader(Json json) : json_(std::move(json)) {}

  /// An entry is its value, or an object with "value" and perhaps "basis" and "note".
  Json take(const char* key) {
    if (!json_.contains(key)) {
      fail("it has no \"{}\"; 'edgewise targets --target dataflow-8 --describe' prints a whole description", key);
    }
    Json entry = std::move(json_[key]);
    json_.erase(key);
    if (entry.is_object()) return std::move(entry["value"]);
    return entry;
  }

  double number(const char* key) {
    const Json value = take(key);
    if (!value.is_number()) fail("\"{}\" must be a number, or an object with one as its \"value\"", key);
    return value.get<double>();
  }

  int64_t count(const char* key) {
    constexpr double kLargest = 1e15;
    const double value = number(key);
    if (value != std::floor(value) || std::fabs(value) > kLargest) {
      fail("\"{}\" must be a whole number, but is {:g}", key, value);
    }
    return static_cast<int64_t>(value);
  }

  void expect_nothing_else() {
    json_.erase("name");
    json_.erase("note");
    if (!json_.empty()) fail("a fabric has no \"{}\"; remove it, or correct its name", json_.begin().key());
  }

 private:
  Json json_;
};

void read_precisions(const Json& list, Fabric& fabric) {
  const auto count = [&](const char* name) { return list.is_array() ? std::count(list.begin(), list.end(), name) : 0; };
  fabric.has_4_bit_weights = count("a8_w4") > 0;
  fabric.has_16_bits = count("a16_w16") > 0;
  if (count("a8_w8") == 0 || count("a8_w8") + count("a8_w4") + count("a16_w16") != std::ssize(list)) {
    fail(R"("precisions" must be a list of "a8_w8", and perhaps "a8_w4" and "a16_w16")");
  }
}

Fabric read_fabric(Json json) {
  Reader reader(std::move(json));
  const int64_t version = reader.count(kVersionKey);
  if (version != kFormatVersion) fail("it has format version {}, and this Edgewise reads {}", version, kFormatVersion);
  Fabric fabric = {.clusters = reader.count("clusters"),
                   .cluster = {reader.count("controllers_per_cluster"), reader.count("units_per_cluster"),
                               reader.count("bytes_per_cluster")},
                   .links = reader.count("links_per_cluster"),
                   .units_per_piece = reader.count("units_per_piece"),
                   .macs_per_cycle = reader.count("macs_per_unit"),
                   .megahertz = reader.number("megahertz"),
                   .host_bytes_per_cycle = reader.number("host_bytes_per_cycle"),
                   .switch_cycles = reader.number("context_switch_cycles")};
  read_precisions(reader.take("precisions"), fabric);
  reader.expect_nothing_else();
  check(fabric);
  return fabric;
}

}  // namespace

std::vector<std::string> stock_names() {
  std::vector<std::string> names;
  for (const Stock& stock : kStock) {
    names.emplace_back(stock.name);
  }
  return names;
}

std::optional<std::string> stock_description(std::string_view name) {
  const auto* stock = std::ranges::find(kStock, name, &Stock::name);
  if (stock == kStock.end()) return std::nullopt;
  return fmt::format("{{\n  \"{}\": {},\n  \"clusters\": {},{}}}\n", kVersionKey, kFormatVersion, stock->clusters,
                     kStockClusters);
}

std::optional<Fabric> find_fabric(std::string_view name) {
  if (const std::optional<std::string> stock = stock_description(name)) return read_fabric(Json::parse(*stock));
  if (!name.ends_with(".json")) return std::nullopt;
  const SharedBytes file = map_file(std::string(name));
  // A VTA has none of these.
  const auto mentions = [&](std::string_view key) { return file.text().find(key) != std::string_view::npos; };
  if (!mentions(kVersionKey) && !mentions("\"clusters\"")) return std::nullopt;
  try {
    Json json = Json::parse(file.text());
    if (!json.is_object()) fail("it is no JSON object, as the description of a fabric is");
    return read_fabric(std::move(json));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("'{}': this is not valid JSON:{}", name, message.substr(message.find(']') + 1));
  } catch (const Error& error) {
    throw error.within(fmt::format("'{}'", name));
  }
}

std::string describe(const Fabric& fabric) {
  const Resources whole = fabric.whole();
  const double tops = 2e-6 * static_cast<double>(whole.units * fabric.macs_per_cycle) * fabric.megahertz;
  return fmt::format("A dataflow fabric of {}, with {}, {:.3g} TOPS and {}", count_of(fabric.clusters, "cluster"),
                     count_of(whole.controllers, "controller"), tops, format_bytes(whole.bytes));
}

}  // namespace edgewise::dataflow
