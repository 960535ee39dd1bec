#include "ops/contrib/gelu.hpp"

#include <array>

#include "ops/nn/broadcasting.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {

std::string_view FusedGelu::name() const {
  static constexpr std::array<std::string_view, 4> kNames = {"com.microsoft.Gelu", "com.microsoft.BiasGelu",
                                                             "com.microsoft.FastGelu", "com.microsoft.QuickGelu"};
  return kNames[static_cast<size_t>(kind)];
}

void FusedGelu::fields(Fields& field) {
  if (kind == Kind::kQuick) field("alpha", alpha);
}

// The bias must stay a list along the last axis, so those that can have one do not count as elementwise.
Traits FusedGelu::traits() const {
  if (kind == Kind::kBiased) return {.inputs = {2, 2}};
  if (kind == Kind::kFast) return {.inputs = {1, 2}};
  return {.elementwise = true};
}

std::vector<Operand*> FusedGelu::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands operands(builder, inputs);
  Term x = operands[0];
  if (operands.has(1)) {
    if (operands.have_ranks()) expect_broadcasts_to(*inputs[1]->shape(), *x->shape(), "the bias");
    x = x + operands[1];
  }
  if (kind == Kind::kQuick) return {x.apply(Unary{.kind = Unary::Kind::kSwish, .alpha = alpha})};
  return {x.apply(Unary{.kind = Unary::Kind::kGelu, .approximate = kind == Kind::kFast})};
}

}  // namespace edgewise::ops
