#include "targets/common/respelling.hpp"

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/layers/layer.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/shape/shape_of.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

Outcome expand_composite(const Node& node, Patch& patch) {
  // The products of codes have an `eval` for their exact sums, but no kernel.
  const bool expands = node.op().is_composite() || node.op().traits().quant_role == QuantRole::kBoundary;
  return expands && patch.replace_by_expansion(node) ? Outcome::applied() : Outcome::no_match();
}

bool is_narrow(const Value* value) {
  return value != nullptr && value->type().is_tensor() && is_float(value->dtype()) && bits_of(value->dtype()) == 16;
}

/// The float32 value that `value` was rounded from, or null.
Value* before_narrowing(const Value* value) {
  const Node* narrowing = produced_by<ops::Cast>(value);
  return narrowing != nullptr && narrowing->input(0)->dtype() == DType::kFloat32 ? narrowing->input(0) : nullptr;
}

Value* in_float32(Value* value, Patch& patch) {
  if (value->dtype() == DType::kFloat32) return value;
  if (value->constant() != nullptr) return patch.constant(value->constant()->cast(DType::kFloat32), value->name());
  return patch.add(ops::Cast{DType::kFloat32}, {value});
}

Value* widened(Value* value, Patch& patch) {
  if (!is_narrow(value)) return value;
  Value* wide = before_narrowing(value);
  return wide != nullptr ? wide : in_float32(value, patch);
}

void replace_narrow(Value* narrow, Value* result, Patch& patch) {
  patch.rename(result, narrow->name());
  patch.set_meaning(result, narrow->meaning());
  patch.replace(narrow, result->dtype() != narrow->dtype() ? patch.add(ops::Cast{narrow->dtype()}, {result}) : result);
}

/// It multiplies in float32 whatever its types are.
Outcome widen_dequantize(const Node& node, Patch& patch) {
  if (!is_narrow(node.output()) && !is_small_float(node.input(1)->dtype())) return Outcome::no_match();
  ops::Dequantize wide = *node.as<ops::Dequantize>();
  wide.output_dtype = DType::kUnknown;
  std::vector<Value*> inputs = node.inputs();
  inputs[1] = in_float32(inputs[1], patch);
  replace_narrow(node.output(), patch.add(wide, inputs), patch);
  return Outcome::applied();
}

/// A wider division moves only the 8-bit codes that lie next to a tie. Widening the arithmetic before it has moved
/// those already; any other input keeps its exact codes.
Outcome widen_quantize(const Node& node, Patch& patch) {
  Value* wide = is_narrow(node.input(0)) ? before_narrowing(node.input(0)) : nullptr;
  ops::Quantize quantize = *node.as<ops::Quantize>();
  const bool asks_for_narrow = is_small_float(quantize.precision) && quantize.precision != node.input(0)->dtype();
  if (wide == nullptr || asks_for_narrow || !ops::is_8_bit(node.output()->dtype())) return Outcome::no_match();
  quantize.precision = DType::kUnknown;
  replace_narrow(node.output(), patch.add(quantize, {wide, in_float32(node.input(1), patch), node.input(2)}), patch);
  return Outcome::applied();
}

Outcome widen_arithmetic(const Node& node, Patch& patch) {
  if (node.op().is<ops::Dequantize>()) return widen_dequantize(node, patch);
  if (node.op().is<ops::Quantize>()) return widen_quantize(node, patch);
  const bool converts = node.op().is<ops::Cast>() || node.op().is<ops::BitCast>();
  const auto is_tensor = [](const Value* value) { return value == nullptr || value->type().is_tensor(); };
  const bool is_plain = node.bodies().empty() && !node.outputs().empty() && !converts &&
                        std::all_of(node.inputs().begin(), node.inputs().end(), is_tensor) &&
                        std::all_of(node.outputs().begin(), node.outputs().end(), is_tensor);
  if (!is_plain || std::none_of(node.inputs().begin(), node.inputs().end(), is_narrow)) return Outcome::no_match();
  const bool reads_only_sizes = node.op().is<ops::ShapeOf>() || node.op().is<ops::Size>();
  if (reads_only_sizes && before_narrowing(node.input(0)) == nullptr) return Outcome::no_match();
  std::vector<Value*> inputs;
  for (Value* input : node.inputs()) {
    inputs.push_back(widened(input, patch));
  }
  const Node* wide = patch.add_copy_of(node, inputs);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    replace_narrow(node.output(i), wide->output(i), patch);
  }
  return Outcome::applied();
}

}  // namespace

Rule composite_rule() { return {"expand-composite", Exactness::kBitExact, expand_composite}; }

Rule widening_rule() { return {"widen-arithmetic", Exactness::kLossy, widen_arithmetic}; }

}  // namespace edgewise
