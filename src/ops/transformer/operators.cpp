#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> transformer_operators() { return {}; }

}  // namespace edgewise
