#include "ops/control/captures.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/control/if.hpp"
#include "ops/control/loop.hpp"
#include "ops/control/scan.hpp"
#include "ops/control/sequence_map.hpp"

namespace edgewise::ops {

size_t own_input_count(const Op& op) {
  if (op.is<If>()) return 1;
  if (const auto* loop = op.as<Loop>()) return Loop::kFirstCarried + loop->carried;
  if (const auto* scan = op.as<Scan>()) return scan->carried + scan->num_scan_inputs;
  if (const auto* map = op.as<SequenceMap>()) return map->operands;
  fail_internal("{} has no bodies", op.name());
}

size_t capture_count(const Op& op, size_t input_count) {
  return input_count - std::min(input_count, own_input_count(op));
}

}  // namespace edgewise::ops
