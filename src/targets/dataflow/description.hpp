#pragma once

#include <optional>
#include <string>
#include <vector>

#include "devices/dataflow/fabric.hpp"

namespace edgewise::dataflow {

std::vector<std::string> stock_names();

/// For a stock fabric, or for the path of a JSON file with the key "edgewise_fabric". Nothing for any other name.
std::optional<Fabric> find_fabric(std::string_view name);

/// The file that describes a stock fabric, with the basis of each number. Nothing for any other name.
std::optional<std::string> stock_description(std::string_view name);

/// "a dataflow fabric of 8 clusters, with ...".
std::string describe(const Fabric& fabric);

}  // namespace edgewise::dataflow
