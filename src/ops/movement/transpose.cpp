#include "ops/movement/transpose.hpp"

#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

Permutation spelled_out(const Permutation& perm, size_t rank) {
  if (!perm.empty()) return perm;
  Permutation reversal(rank);
  std::iota(reversal.rbegin(), reversal.rend(), 0);
  return reversal;
}

}  // namespace

Permutation swapping_axes(size_t rank, int64_t a, int64_t b) {
  Permutation permutation = axes_from(0, rank);
  std::swap(permutation[normalize_axis(a, rank)], permutation[normalize_axis(b, rank)]);
  return permutation;
}

void Transpose::fields(Fields& field) { field("perm", perm); }

Traits Transpose::traits() { return {.moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void Transpose::infer(Inference& node) const {
  if (!is_permutation(perm)) fail("perm must name each axis once, but is [{}]", join(perm));
  if (!perm.empty()) {
    node.set_shape(unknown_shape(perm.size()));  // stands if the input's rank is unknown
    node.expect_rank(0, perm.size(), perm.size());
  }
  node.set_shape(permute(node.shape(0), spelled_out(perm, node.rank(0))));
}

void Transpose::eval(Evaluation& node) const {
  node.set_output(transposed(node.input(0), spelled_out(perm, node.input(0).rank())));
}

void Transpose::read(NodeReader& node) {
  if (const Shape* shape = node.input(0).shape()) perm = spelled_out(perm, shape->size());
}

void Transpose::write(NodeWriter& node) const { carried_type_needs(node, 21); }

}  // namespace edgewise::ops
