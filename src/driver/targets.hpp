#pragma once

#include <string_view>

#include "targets/common/target.hpp"

namespace edgewise {

/// Fails with a list of the targets that there are.
const Target& find_target(std::string_view name);

}  // namespace edgewise
