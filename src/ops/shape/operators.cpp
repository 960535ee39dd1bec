#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> shape_operators() { return {}; }

}  // namespace edgewise
