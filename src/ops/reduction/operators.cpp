#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> reduction_operators() { return {}; }

}  // namespace edgewise
