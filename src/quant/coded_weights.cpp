// Exporters often transpose or reshape weights after dequantizing them. A layer needs them the other way round.

#include "ops/quantization/linear.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

Outcome transpose_coded_weights(const Node& node, Patch& patch) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  const Node* source = permutation ? produced_by<ops::Dequantize>(node.input(0)) : nullptr;
  if (source == nullptr || source->constant_input(0) == nullptr) return Outcome::no_match();
  const Node* moved =
      add_in_layout(*source, *permutation, patch, [&](Value* codes) { return transposed(patch, codes, *permutation); });
  return moved != nullptr ? rules::replace_by(node, moved->output(), patch) : Outcome::no_match();
}

/// An axis of a reshaped tensor that holds a whole axis of the original, perhaps merged with parts of its neighbours.
struct CoveringAxis {
  int64_t axis;
  Extents parts;  // what it is made of: {before, the original axis, after}
};

std::optional<CoveringAxis> find_covering_axis(const Extents& from, size_t axis, const Extents& to) {
  const int64_t outer = count_elements(std::span(from).first(axis));
  const int64_t inner = count_elements(std::span(from).subspan(axis + 1));
  for (size_t candidate = 0; candidate < to.size(); ++candidate) {
    const int64_t new_outer = count_elements(std::span(to).first(candidate));
    const int64_t new_inner = count_elements(std::span(to).subspan(candidate + 1));
    if (outer % new_outer != 0 || inner % new_inner != 0) continue;
    return CoveringAxis{static_cast<int64_t>(candidate), {outer / new_outer, from[axis], inner / new_inner}};
  }
  return std::nullopt;
}

Outcome reshape_coded_weights(const Node& node, Patch& patch) {
  const bool reshapes = rules::is_reshaping(&node) && node.output()->type().is_static();
  const Node* source = reshapes ? produced_by<ops::Dequantize>(node.input(0)) : nullptr;
  if (source == nullptr || source->as<ops::Dequantize>()->block_size != 0) return Outcome::no_match();
  std::vector<Value*> inputs = source->inputs();
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (source->constant_input(i) == nullptr) return Outcome::no_match();
  }
  const std::optional<Tensor> codes = constant_content(inputs[0]);
  if (!codes || codes->count() == 0) return Outcome::no_match();

  const Extents extents = extents_of(*node.output()->shape());
  ops::Dequantize dequantize = *source->as<ops::Dequantize>();
  if (source->constant_input(1)->count() != 1) {
    const std::optional<CoveringAxis> covering =
        find_covering_axis(codes->extents(), normalize_axis(dequantize.axis, codes->rank()), extents);
    if (!covering) return Outcome::declined("it splits the axis that the scales run along");
    dequantize.axis = covering->axis;
    for (size_t i = 1; i < inputs.size(); ++i) {
      const Tensor column = inputs[i]->constant()->reshaped({covering->parts[1], 1});
      inputs[i] =
          patch.constant(broadcast_to(column, covering->parts).reshaped({extents[covering->axis]}), inputs[i]->name());
    }
  }
  inputs[0] = patch.constant(codes->reshaped(extents), inputs[0]->name());
  return rules::replace_by(node, patch.add(dequantize, inputs), patch);
}

}  // namespace

Rules coded_weight_rules() {
  return {
      {"transpose-coded-weights", Exactness::kBitExact, transpose_coded_weights},
      {"reshape-coded-weights", Exactness::kBitExact, reshape_coded_weights},
  };
}

}  // namespace edgewise
