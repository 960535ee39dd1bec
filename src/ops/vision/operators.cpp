#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> vision_operators() { return {}; }

}  // namespace edgewise
