// A value may have lost its rank, say to an If whose branches differ, while the node that reads it allows only one.
// Saying so lets that node and all after it become layers, take the layout of their kernels, and fuse.

#include <algorithm>

#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/pool.hpp"
#include "rewrite/rules/operands.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

const ops::Window* window_of(const Node& node) {
  if (const auto* conv = node.as<ops::Conv>()) return &conv->window;
  if (const auto* conv = node.as<ops::ConvTranspose>()) return &conv->window;
  if (const auto* pool = node.as<ops::Pool>()) return &pool->window;
  return nullptr;
}

/// The data and the weights, which have the same rank.
std::span<Value* const> factors_of(const Node& node) {
  return std::span(node.inputs()).first(std::min<size_t>(node.inputs().size(), 2));
}

std::optional<size_t> implied_rank(const Node& node) {
  if (node.op().is<ops::Gemm>()) return 2;
  const ops::Window* window = window_of(node);
  if (window == nullptr) return std::nullopt;
  for (const Value* factor : factors_of(node)) {
    if (factor->shape() != nullptr) return factor->shape()->size();
  }
  const size_t axes = std::max(
      {window->kernel_shape.size(), window->strides.size(), window->dilations.size(), window->pads.size() / 2});
  return axes > 0 ? std::optional(axes + 2) : std::nullopt;
}

Outcome state_implied_rank(const Node& node, Patch& patch) {
  const std::optional<size_t> rank = implied_rank(node);
  if (!rank) return Outcome::no_match();
  std::vector<Value*> inputs = node.inputs();
  for (size_t index = 0; index < factors_of(node).size(); ++index) {
    if (inputs[index]->shape() != nullptr) continue;
    // Each zero copies a size, so this changes nothing.
    inputs[index] = patch.add(ops::Reshape{}, {inputs[index], patch.constant(Tensor::list(Extents(*rank, 0)))});
  }
  if (inputs == node.inputs()) return Outcome::no_match();
  patch.replace(node, *patch.add_copy_of(node, inputs));
  return Outcome::applied();
}

}  // namespace

Rule implied_rank_rule() { return {"state-implied-rank", Exactness::kBitExact, state_implied_rank}; }

}  // namespace edgewise
