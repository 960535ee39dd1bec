#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> layer_operators() { return {}; }

}  // namespace edgewise
