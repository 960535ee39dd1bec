#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/movement/pad.hpp"
#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/driver.hpp"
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

/// The kernel and the layers divide floats in float32. Any other precision is spelled out, or kept from them.
Outcome spell_division(const Node& node, Patch& patch) {
  const auto* quantize = node.as<ops::Quantize>();
  if (quantize == nullptr || !is_float(node.input(0)->dtype())) return Outcome::no_match();
  const DType division = quantize->division_dtype(node.input(1)->dtype());
  const auto cast = [&](Value* value, DType dtype) {
    return value->dtype() == dtype ? value : patch.add(ops::Cast{dtype}, {value});
  };
  std::vector<Value*> inputs = node.inputs();
  const Tensor* scale = node.constant_input(1);
  if (is_small_float(division) && scale != nullptr && scale->count() == 1) {
    // A quotient of two such floats loses nothing by being rounded to float32 first.
    Value* dividend = cast(cast(inputs[0], division), DType::kFloat32);
    Value* divisor = patch.constant(scale->reshaped({}).cast(division).cast(DType::kFloat32));
    Value* quotient = patch.add(ops::Binary{ops::Binary::Kind::kDiv}, {dividend, divisor});
    inputs[0] = cast(cast(quotient, division), DType::kFloat32);
    inputs[1] = patch.constant(Tensor::scalar(1.0F));
    ops::Quantize rounding = *quantize;
    rounding.precision = DType::kUnknown;
    return rules::replace_by(node, patch.add(rounding, inputs), patch);
  }
  if (division == DType::kFloat32 || inputs[0]->dtype() != DType::kFloat32) return Outcome::no_match();
  inputs[0] = cast(inputs[0], division);
  return rules::replace_by(node, patch.add(*quantize, inputs), patch);
}

/// The order of the elements does not change their range.
Outcome transpose_dynamic_codes(const Node& node, Patch& patch) {
  const Node* mover = node.op().is<ops::DynamicQuantize>() ? node.input(0)->producer() : nullptr;
  if (!permutation_of(mover)) return Outcome::no_match();
  const Node* moved = patch.add_copy_of(node, {mover->input(0)});
  patch.replace(node.output(0), patch.add(mover->op(), {moved->output(0)}));
  patch.replace(node.output(1), moved->output(1));
  patch.replace(node.output(2), moved->output(2));
  return Outcome::applied();
}

}  // namespace

Rules code_movement_rules() {
  const Rules own = {
      {"quantize-constant", Exactness::kBitExact, quantize_constant},
      {"spell-division", Exactness::kBitExact, spell_division},
      {"cancel-round-trip", Exactness::kBitExact, cancel_round_trip},
      {"sink-dequantize", Exactness::kBitExact, sink_dequantize},
      {"rectify-codes", Exactness::kBitExact, rectify_codes},
      {"raise-quantize", Exactness::kBitExact, raise_quantize},
  };
  return joined({own, coded_weight_rules()});
}

Rule dynamic_transpose_rule() { return {"transpose-dynamic-codes", Exactness::kBitExact, transpose_dynamic_codes}; }

}  // namespace edgewise
