#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> indexing_operators() { return {}; }

}  // namespace edgewise
