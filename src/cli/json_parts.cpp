#include "cli/json_parts.hpp"

#include <algorithm>

namespace edgewise::cli {

std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

Json db_json(double sqnr_db) { return std::clamp(sqnr_db, -999.0, 999.0); }

Json db_json(const ErrorTally& error) { return db_json(error.sqnr_db()); }

Json shape_json(const Type& type) {
  if (!type.shape) return nullptr;
  Json list = Json::array();
  for (const Dim& dim : *type.shape) {
    list.push_back(dim.is_static() ? Json(dim.value()) : Json(dim.symbol_name().value_or(dim.to_string())));
  }
  return list;
}

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json json;
    json["name"] = port.name;
    json["dtype"] = name_of(port.type.dtype);
    json["shape"] = shape_json(port.type);
    if (port.type.is_sequence) json["sequence"] = true;
    if (port.type.is_optional) json["optional"] = true;
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace edgewise::cli
