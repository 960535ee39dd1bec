#include "targets/common/respelling.hpp"

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

Outcome expand_composite(const Node& node, Patch& patch) {
  return node.op().is_composite() && patch.replace_by_expansion(node) ? Outcome::applied() : Outcome::no_match();
}

bool is_narrow(const Value* value) {
  return value != nullptr && value->type().is_tensor() && is_small_float(value->dtype());
}

Value* widened(Value* value, Patch& patch) {
  if (!is_narrow(value)) return value;
  if (value->constant() != nullptr) return patch.constant(value->constant()->cast(DType::kFloat32), value->name());
  const Node* narrowing = produced_by<ops::Cast>(value);
  if (narrowing != nullptr && narrowing->input(0)->dtype() == DType::kFloat32) return narrowing->input(0);
  return patch.add(ops::Cast{DType::kFloat32}, {value});
}

Outcome widen_arithmetic(const Node& node, Patch& patch) {
  const auto is_tensor = [](const Value* value) { return value == nullptr || value->type().is_tensor(); };
  const bool is_plain = node.bodies().empty() && !node.outputs().empty() && !node.op().is<ops::Cast>() &&
                        std::all_of(node.inputs().begin(), node.inputs().end(), is_tensor) &&
                        std::all_of(node.outputs().begin(), node.outputs().end(), is_tensor);
  if (!is_plain || std::none_of(node.inputs().begin(), node.inputs().end(), is_narrow)) return Outcome::no_match();
  std::vector<Value*> inputs;
  for (Value* input : node.inputs()) {
    inputs.push_back(widened(input, patch));
  }
  const Node* wide = patch.add_copy_of(node, inputs);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* narrow = node.output(i);
    Value* result = wide->output(i);
    patch.rename(result, narrow->name());
    patch.replace(narrow,
                  result->dtype() != narrow->dtype() ? patch.add(ops::Cast{narrow->dtype()}, {result}) : result);
  }
  return Outcome::applied();
}

}  // namespace

Rule composite_rule() { return {"expand-composite", Exactness::kBitExact, expand_composite}; }

Rule widening_rule() { return {"widen-arithmetic", Exactness::kLossy, widen_arithmetic}; }

}  // namespace edgewise
