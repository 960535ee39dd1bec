#include "targets/common/target.hpp"

namespace edgewise {

const Constraint* Target::broken_constraint(const Node& node) const {
  for (const Constraint& constraint : constraints()) {
    if (!constraint.holds(node)) return &constraint;
  }
  return nullptr;
}

}  // namespace edgewise
