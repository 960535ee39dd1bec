#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> recurrent_operators() { return {}; }

}  // namespace edgewise
