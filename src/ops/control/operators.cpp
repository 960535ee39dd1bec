#include "ops/control/if.hpp"
#include "ops/control/loop.hpp"
#include "ops/control/scan.hpp"
#include "ops/control/sequence_map.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> control_operators() { return {ops::If{}, ops::Loop{}, ops::Scan{}, ops::SequenceMap{}}; }

}  // namespace edgewise
