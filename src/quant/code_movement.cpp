#include <algorithm>

#include "ops/elementwise/clip.hpp"
#include "ops/movement/pad.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise {
namespace {

/// A copy of a transparent node that works on codes.
const Node* add_on_codes(Patch& patch, const Node& node, const Grid& grid, FunctionRef<Value*(Value*)> codes_of) {
  std::vector<Value*> inputs = node.inputs();
  for (size_t i = 0; i < data_inputs(node).size(); ++i) {
    inputs[i] = codes_of(inputs[i]);
  }
  if (node.op().is<ops::Pad>()) {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = patch.constant(Tensor::from_integers(grid.dtype, {}, {&grid.zero_point, 1}));
  }
  return patch.add_copy_of(node, inputs);
}

Outcome quantize_constant(const Node& node, Patch& patch) {
  const std::optional<Tensor> codes = node.op().is<ops::Quantize>() ? constant_content(node.output()) : std::nullopt;
  return codes ? rules::replace_by(node, patch.constant(*codes), patch) : Outcome::no_match();
}

Outcome sink_dequantize(const Node& node, Patch& patch) {
  const std::optional<Coded> first = is_transparent(node) ? as_coded(node.input(0)) : std::nullopt;
  if (!first) return Outcome::no_match();
  for (const Value* input : data_inputs(node)) {
    const std::optional<Coded> coded = as_coded(input);
    if (!coded || coded->grid != first->grid) return Outcome::no_match();
  }
  const Node* moved = add_on_codes(patch, node, first->grid, [](Value* input) { return as_coded(input)->codes; });
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    patch.replace(node.output(i), add_dequantize(patch, moved->output(i), first->grid));
  }
  return Outcome::applied();
}

Outcome rectify_codes(const Node& node, Patch& patch) {
  const std::optional<Coded> coded = is_kind(&node, ops::Unary::Kind::kRelu) ? as_coded(node.input(0)) : std::nullopt;
  // Before a QuantizeLinear it fuses with that, and yields codes anyway.
  const Node* reader = node.outputs().size() == 1 ? node.output()->sole_consumer() : nullptr;
  if (!coded || (reader != nullptr && reader->op().is<ops::Quantize>())) return Outcome::no_match();
  Value* zero = patch.constant(Tensor::from_integers(coded->grid.dtype, {}, {&coded->grid.zero_point, 1}));
  return rules::replace_by(node, add_dequantize(patch, patch.add(ops::Clip{}, {coded->codes, zero}), coded->grid),
                           patch);
}

Outcome raise_quantize(const Node& node, Patch& patch) {
  const std::optional<Grid> grid = node.op().is<ops::Quantize>() ? grid_of(&node) : std::nullopt;
  const Node* mover = grid ? rules::private_producer(node.input(0)) : nullptr;
  if (mover == nullptr || mover->outputs().size() != 1 || !is_transparent(*mover)) return Outcome::no_match();
  const Node* moved =
      add_on_codes(patch, *mover, *grid, [&](Value* input) { return add_quantize(patch, input, *grid); });
  return rules::replace_by(node, moved->output(), patch);
}

Outcome cancel_round_trip(const Node& node, Patch& patch) {
  const std::optional<Coded> coded = node.op().is<ops::Quantize>() ? as_coded(node.input(0)) : std::nullopt;
  if (!coded || grid_of(&node) != coded->grid) return Outcome::no_match();
  return rules::replace_by(node, coded->codes, patch);
}

/// Exporters often transpose weights after dequantizing them channel by channel.
Outcome transpose_coded_weights(const Node& node, Patch& patch) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  const Node* source = permutation ? produced_by<ops::Dequantize>(node.input(0)) : nullptr;
  if (source == nullptr || source->constant_input(0) == nullptr) return Outcome::no_match();
  const Node* moved =
      add_in_layout(*source, *permutation, patch, [&](Value* codes) { return transposed(patch, codes, *permutation); });
  return moved != nullptr ? rules::replace_by(node, moved->output(), patch) : Outcome::no_match();
}

}  // namespace

Rules code_movement_rules() {
  return {
      {"quantize-constant", Exactness::kBitExact, quantize_constant},
      {"cancel-round-trip", Exactness::kBitExact, cancel_round_trip},
      {"sink-dequantize", Exactness::kBitExact, sink_dequantize},
      {"rectify-codes", Exactness::kBitExact, rectify_codes},
      {"raise-quantize", Exactness::kBitExact, raise_quantize},
      {"transpose-coded-weights", Exactness::kBitExact, transpose_coded_weights},
  };
}

}  // namespace edgewise
