#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> movement_operators() { return {}; }

}  // namespace edgewise
