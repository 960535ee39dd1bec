#include "targets/vta/description.hpp"

#include <array>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file.hpp"

namespace edgewise::vta {
namespace {

struct StockBoard {
  std::string_view target;
  std::string_view revision;  // of its newest prebuilt bitstream, or else of the sources
};

constexpr std::array<StockBoard, 4> kStockBoards = {
    {{"pynq", "0.0.2"}, {"ultra96", "0.0.1"}, {"zcu104", "0.0.2"}, {"de10nano", "0.0.1"}}};

std::string name_of(const StockBoard& board) { return fmt::format("vta-{}", board.target); }

Config read_config(const std::string& path) {
  const SharedBytes file = map_file(path);
  const nlohmann::json json = nlohmann::json::parse(file.text(), nullptr, false);
  try {
    if (!json.is_object()) fail("it is no JSON object, as a vta_config.json is");
    if (!json.contains("TARGET")) fail("it has no TARGET; a vta_config.json names its board so");
    std::map<std::string, std::string> settings;
    for (const auto& entry : json.items()) {
      if (entry.value().is_structured()) fail("{} must be a number or a word", entry.key());
      settings[entry.key()] = entry.value().is_string() ? entry.value().get<std::string>() : entry.value().dump();
    }
    return config_of(settings);
  } catch (const Error& error) {
    throw error.within(fmt::format("'{}'", path));
  }
}

}  // namespace

std::vector<std::string> stock_names() {
  std::vector<std::string> names;
  for (const StockBoard& board : kStockBoards) {
    names.push_back(name_of(board));
  }
  return names;
}

std::optional<Config> find_config(std::string_view name) {
  if (name.ends_with(".json")) return read_config(std::string(name));
  const size_t at = name.find('@');
  for (const StockBoard& board : kStockBoards) {
    if (name.substr(0, at) != name_of(board)) continue;
    const std::string_view revision = at == std::string_view::npos ? board.revision : name.substr(at + 1);
    try {
      return config_of({{"TARGET", std::string(board.target)}, {"HW_VER", std::string(revision)}});
    } catch (const Error& error) {
      fail_usage("--target {}: {}", name, error.what());
    }
  }
  return std::nullopt;
}

}  // namespace edgewise::vta
