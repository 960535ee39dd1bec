// Two elementwise nodes in a row that are one.

#include <algorithm>
#include <cmath>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/where.hpp"
#include "ops/evaluation.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// Whether `to` holds every value of `from`, and a further cast treats them alike.
bool widens(DType from, DType to) {
  if (from == DType::kBool) return is_integer(to) || size_of(to) > 1;
  if (is_float(from)) return is_float(to) && size_of(from) > 1 && size_of(to) > size_of(from);
  if (!is_integer(from) || !is_integer(to) || from == DType::kUint64) return false;
  return range_of(to).lowest <= range_of(from).lowest && range_of(to).highest >= range_of(from).highest;
}

Outcome merge_casts(const Node& node, Patch& patch) {
  const Node* inner = node.op().is<ops::Cast>() ? produced_by<ops::Cast>(node.input(0)) : nullptr;
  if (inner == nullptr || !widens(inner->input(0)->dtype(), inner->output()->dtype())) return Outcome::no_match();
  return replace_by(node, patch.add(node.op(), {inner->input(0)}), patch);
}

bool only_scales(const AffineStep& step) {
  return std::all_of(step.shift.begin(), step.shift.end(), [](double shift) { return shift == 0; });
}

/// Sums of constants stay apart: adding and subtracting a large one is a way to round.
Outcome merge_factors(const Node& node, Patch& patch) {
  const std::optional<AffineStep> outer = as_affine_step(&node);
  const std::optional<AffineStep> inner = outer ? as_affine_step(private_producer(outer->x)) : std::nullopt;
  if (!inner || !only_scales(*outer) || !only_scales(*inner) || is_small_float(node.output()->dtype())) {
    return Outcome::no_match();
  }
  const bool grows = outer->scale.size() != 1 && inner->scale.size() != 1 && outer->extents != inner->extents;
  if (grows) return Outcome::no_match();
  const ops::Binary multiply{BinaryKind::kMul};
  const Tensor exact =
      evaluate(multiply, {Tensor::of(outer->extents, outer->scale), Tensor::of(inner->extents, inner->scale)});
  for (const double factor : exact.values<double>()) {
    if (factor != 0 && !std::isnormal(static_cast<float>(factor))) return Outcome::declined("the product is extreme");
  }
  return replace_by(node, patch.add(multiply, {inner->x, patch.constant(exact.cast(node.output()->dtype()))}), patch);
}

/// A second Not undoes the first, and a Where swaps its choices instead.
Outcome absorb_not(const Node& node, Patch& patch) {
  const bool negates = is_kind(&node, UnaryKind::kNot);
  if (!negates && !node.op().is<ops::Where>()) return Outcome::no_match();
  const Node* inner = node.input(0)->producer();
  if (!is_kind(inner, UnaryKind::kNot)) return Outcome::no_match();
  Value* original = inner->input(0);
  return replace_by(node, negates ? original : patch.add(node.op(), {original, node.input(2), node.input(1)}), patch);
}

}  // namespace

Rules pair_rules() {
  return {
      {"merge-casts", Exactness::kBitExact, merge_casts},
      {"merge-factors", Exactness::kReassociating, merge_factors},
      {"absorb-not", Exactness::kBitExact, absorb_not},
  };
}

}  // namespace edgewise::rules
