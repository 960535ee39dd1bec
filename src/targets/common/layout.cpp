#include "targets/common/layout.hpp"

#include <algorithm>
#include <numeric>

#include "ops/layers/layer.hpp"
#include "ops/nn/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"
#include "targets/common/walk.hpp"

namespace edgewise {
namespace {

Outcome global_pool_to_reduce(const Node& node, Patch& patch) {
  const auto* pool = node.as<ops::GlobalPool>();
  const Shape* shape = pool != nullptr ? node.input(0)->shape() : nullptr;
  if (shape == nullptr || shape->size() < 3) return Outcome::no_match();
  std::vector<int64_t> axes(shape->size() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  const ops::Reduce reduce{pool->kind == ops::PoolKind::kMax ? ops::Reduce::Kind::kMax : ops::Reduce::Kind::kMean};
  return rules::replace_by(node, patch.add(reduce, {node.input(0), patch.constant(Tensor::list(axes))}), patch);
}

bool prefers_channels_last(const Node& node) {
  if (node.outputs().empty() || node.output()->shape() == nullptr) return false;
  if (node.op().is<ops::ConvLayer>() || node.op().is<ops::Pool>()) return true;
  const Permutation from_last = inverse(channels_to_last(node.output()->shape()->size()));
  return std::any_of(node.inputs().begin(), node.inputs().end(), [&](const Value* input) {
    return input != nullptr && permutation_of(input->producer()) == from_last;
  });
}

}  // namespace

Rule global_pool_rule() { return {"global-pool-to-reduce", Exactness::kBitExact, global_pool_to_reduce}; }

void move_channels_last(Graph& graph) {
  // Each node is visited once, so transposes only ever move towards the outputs.
  for_each_surviving_node(graph, [&](const Node& node) {
    Patch patch(graph, &node);
    if (permutation_of(&node) && permutation_of(node.input(0)->producer())) {
      patch.replace(node.output(), transposed(patch, node.input(0), *permutation_of(&node)));
    } else if (!prefers_channels_last(node) ||
               !move_to_layout(node, channels_to_last(node.output()->shape()->size()), patch)) {
      return;
    }
    patch.commit();
  });
}

}  // namespace edgewise
