// Control flow that is decided before the run.

#include "ops/control/if.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

Outcome inline_if(const Node& node, Patch& patch) {
  const Tensor* condition = node.op().is<ops::If>() ? known_content(node.input(0)) : nullptr;
  if (condition == nullptr || condition->count() != 1) return Outcome::no_match();
  const Graph& branch = *node.bodies()[is_all(*condition, 0) ? 1 : 0];
  const std::vector<Value*> captured(node.inputs().begin() + 1, node.inputs().end());
  const std::vector<Value*> results = patch.add_copy_of(branch, captured);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (!branch.outputs()[i]->is_input()) patch.rename(results[i], node.output(i)->name());
    patch.replace(node.output(i), results[i]);
  }
  return Outcome::applied();
}

}  // namespace

Rules control_rules() {
  return {
      {"inline-if", Exactness::kBitExact, inline_if},
  };
}

}  // namespace edgewise::rules
