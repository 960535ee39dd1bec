#pragma once

#include <nlohmann/json.hpp>

#include "driver/error_tally.hpp"
#include "tensor/type.hpp"

// What several reports have in their JSON.

namespace edgewise::cli {

using Json = nlohmann::ordered_json;

/// In ASCII, so that no name can steer a terminal. Invalid UTF-8 becomes U+FFFD.
std::string dump(const Json& json);

/// JSON has no infinity, so an exact result has 999.
Json db_json(double sqnr_db);
Json db_json(const ErrorTally& error);

/// Null where the rank is unknown.
Json shape_json(const Type& type);

Json ports_json(const std::vector<Port>& ports);

}  // namespace edgewise::cli
