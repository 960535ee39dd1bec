#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> elementwise_operators() { return {}; }

}  // namespace edgewise
