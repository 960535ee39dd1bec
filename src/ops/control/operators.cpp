#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> control_operators() { return {}; }

}  // namespace edgewise
