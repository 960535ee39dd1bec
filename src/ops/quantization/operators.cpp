#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> quantization_operators() { return {}; }

}  // namespace edgewise
