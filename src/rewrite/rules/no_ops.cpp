// Nodes whose result is one of their inputs.

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/identity.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "ops/nn/resize.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise::rules {
namespace {

bool is_known_to_be(const Value* value, double number) {
  const Tensor* content = known_content(value);
  return content != nullptr && is_all(*content, number);
}

bool keeps_shape(const Node& node) { return same_shape(node.input(0), node.output()); }

bool is_identity_node(const Node& node) { return node.op().is<ops::Identity>(); }

bool is_idle_dropout(const Node& node) {
  if (!node.op().is<ops::Dropout>()) return false;
  const bool mask_is_read = node.outputs().size() > 1 && !node.output(1)->uses().empty();
  return !mask_is_read && (node.input(2) == nullptr || is_known_to_be(node.input(2), 0));
}

bool is_idle_cast(const Node& node) {
  return node.op().is<ops::Cast>() && node.input(0)->dtype() == node.output()->dtype();
}

/// Keeping the shape is not enough: it may pad one side and crop the other.
bool is_idle_pad(const Node& node) { return node.op().is<ops::Pad>() && is_known_to_be(node.input(1), 0); }

bool is_idle_slice(const Node& node) {
  if (!node.op().is<ops::Slice>() || !keeps_shape(node)) return false;
  if (node.input(4) == nullptr) return true;
  const std::optional<std::vector<int64_t>> steps = node.input(4)->fact().integers();
  return steps && std::all_of(steps->begin(), steps->end(), [](int64_t step) { return step > 0; });
}

bool is_idle_reshaping(const Node& node) {
  return (is_reshaping(&node) || node.op().is<ops::Expand>() || node.op().is<ops::Tile>()) && keeps_shape(node);
}

bool is_idle_join(const Node& node) {
  if (node.op().is<ops::Split>()) return node.outputs().size() == 1;
  // The only Binary kinds that take one input are Min, Max, Sum and Mean.
  return (node.op().is<ops::Concat>() || node.op().is<ops::Binary>()) && node.inputs().size() == 1;
}

bool is_idle_transpose(const Node& node) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  return permutation && is_identity(*permutation);
}

bool is_idle_resize(const Node& node) {
  using Coordinates = ops::Resize::Coordinates;
  const auto* resize = node.as<ops::Resize>();
  if (resize == nullptr || resize->coordinates == Coordinates::kTfCropAndResize ||
      resize->coordinates == Coordinates::kTfHalfPixelForNn) {
    return false;
  }
  // A scale of 1.1 may keep the shape too, and yet samples between the pixels.
  const Tensor* scales = known_content(node.input(2));
  if (scales != nullptr && scales->count() > 0) return is_all(*scales, 1);
  const bool has_sizes_only = node.input(3) != nullptr && (node.input(2) == nullptr || scales != nullptr);
  return has_sizes_only && resize->aspect_ratio == ops::Resize::AspectRatio::kStretch && keeps_shape(node);
}

template <bool (*kIsIdle)(const Node&)>
Outcome drop(const Node& node, Patch& patch) {
  return kIsIdle(node) ? replace_by(node, node.input(0), patch) : Outcome::no_match();
}

/// x + 0, x - 0, x * 1 and x / 1.
Outcome drop_neutral_operand(const Node& node, Patch& patch) {
  const bool adds = is_kind(&node, BinaryKind::kAdd);
  const bool multiplies = is_kind(&node, BinaryKind::kMul);
  const bool subtracts = is_kind(&node, BinaryKind::kSub);
  if (!adds && !multiplies && !subtracts && !is_kind(&node, BinaryKind::kDiv)) return Outcome::no_match();
  for (const size_t side : {0, 1}) {
    const Tensor* constant = node.constant_input(side);
    if (constant == nullptr || (side == 0 && !adds && !multiplies)) continue;
    Value* other = node.input(1 - side);
    const bool enlarges = constant->rank() > 0 && !same_shape(other, node.output());
    if (!enlarges && is_all(*constant, adds || subtracts ? 0 : 1)) return replace_by(node, other, patch);
  }
  return Outcome::no_match();
}

}  // namespace

Rules no_op_rules() {
  return {
      {"drop-identity", Exactness::kBitExact, drop<is_identity_node>},
      {"drop-dropout", Exactness::kBitExact, drop<is_idle_dropout>},
      {"drop-cast", Exactness::kBitExact, drop<is_idle_cast>},
      {"drop-pad", Exactness::kBitExact, drop<is_idle_pad>},
      {"drop-slice", Exactness::kBitExact, drop<is_idle_slice>},
      {"drop-reshaping", Exactness::kBitExact, drop<is_idle_reshaping>},
      {"drop-join-of-one", Exactness::kBitExact, drop<is_idle_join>},
      {"drop-transpose", Exactness::kBitExact, drop<is_idle_transpose>},
      {"drop-resize", Exactness::kBitExact, drop<is_idle_resize>},
      {"drop-neutral-operand", Exactness::kBitExact, drop_neutral_operand},
  };
}

}  // namespace edgewise::rules
