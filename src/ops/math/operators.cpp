#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> math_operators() { return {}; }

}  // namespace edgewise
