#include "targets/cpu/layout.hpp"

#include <numeric>

#include "ops/layers/layer.hpp"
#include "ops/nn/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"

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

std::optional<Permutation> preferred_layout(const Node& node) {
  if (node.outputs().empty() || node.output()->shape() == nullptr) return std::nullopt;
  const size_t rank = node.output()->shape()->size();
  if (node.op().is<ops::ConvLayer>() || node.op().is<ops::Pool>()) return channels_to_last(rank);
  for (const Value* input : node.inputs()) {
    const std::optional<Permutation> permutation = input != nullptr ? permutation_of(input->producer()) : std::nullopt;
    if (permutation && permutation->size() == rank) return inverse(*permutation);
  }
  return std::nullopt;
}

}  // namespace

Rule global_pool_rule() { return {"global-pool-to-reduce", Exactness::kBitExact, global_pool_to_reduce}; }

void move_channels_last(Graph& graph) {
  std::vector<size_t> order;
  for (const Node* node : graph.sorted_nodes()) {
    order.push_back(node->id());
  }
  // Each node is visited once, so transposes only ever move towards the outputs.
  for (const size_t id : order) {
    const Node* node = graph.find_node(id);
    if (node == nullptr) continue;
    Patch patch(graph, node);
    const std::optional<Permutation> layout = preferred_layout(*node);
    if (!layout) continue;
    if (const std::optional<Permutation> permutation = permutation_of(node)) {
      patch.replace(node->output(), transposed(patch, node->input(0), *permutation));
    } else if (!move_to_layout(*node, *layout, patch)) {
      continue;
    }
    patch.commit();
  }
}

}  // namespace edgewise
