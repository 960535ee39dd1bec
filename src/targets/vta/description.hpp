#pragma once

#include <optional>
#include <string>
#include <vector>

#include "devices/vta/config.hpp"

namespace edgewise::vta {

std::vector<std::string> stock_names();

/// For a stock board, perhaps with a revision as in "vta-ultra96@0.0.2", or for the path of a `vta_config.json`.
/// Nothing for any other name.
std::optional<Config> find_config(std::string_view name);

}  // namespace edgewise::vta
