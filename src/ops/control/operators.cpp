#include "ops/control/if.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> control_operators() { return {ops::If{}}; }

}  // namespace edgewise
