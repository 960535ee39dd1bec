#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> contrib_operators() { return {}; }

}  // namespace edgewise
