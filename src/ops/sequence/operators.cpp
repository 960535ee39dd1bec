#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> sequence_operators() { return {}; }

}  // namespace edgewise
