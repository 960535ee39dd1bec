#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> nn_operators() { return {}; }

}  // namespace edgewise
