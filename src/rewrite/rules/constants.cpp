// What is known before the run is computed before the run.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ops/evaluation.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// A folded result may have this size, or this many times that of its inputs.
constexpr size_t kAlwaysFoldedBytes = size_t{1} << 20;
constexpr size_t kMostGrowth = 2;

Outcome fold_known_outputs(const Node& node, Patch& patch) {
  bool found = false;
  for (Value* output : node.outputs()) {
    if (!output->fact().constant || output->uses().empty()) continue;
    patch.replace(output, patch.constant(*output->fact().constant));
    found = true;
  }
  return found ? Outcome::applied() : Outcome::no_match();
}

bool can_evaluate(const Node& node) {
  const Traits traits = node.op().traits();
  if (traits.has_effect || traits.is_unpredictable || traits.quant_role == QuantRole::kBoundary ||
      !node.bodies().empty())
    return false;
  const auto is_known = [](const Value* input) { return input == nullptr || input->constant() != nullptr; };
  const auto is_tensor = [](const Value* output) { return output->type().is_tensor(); };
  return std::all_of(node.inputs().begin(), node.inputs().end(), is_known) &&
         std::all_of(node.outputs().begin(), node.outputs().end(), is_tensor);
}

/// Zero where a size is open.
size_t bytes_of(const Type& type) { return type.is_static() ? count_bytes(type.dtype, extents_of(*type.shape)) : 0; }

Outcome too_large(size_t bytes) {
  return Outcome::declined(fmt::format("its result would take {}", format_bytes(static_cast<int64_t>(bytes))));
}

Outcome fold_constants(const Node& node, Patch& patch) {
  if (!can_evaluate(node)) return Outcome::no_match();
  std::vector<Datum> inputs;
  size_t input_bytes = 0;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input != nullptr ? Datum(*input->constant()) : Datum());
    input_bytes += input != nullptr ? input->constant()->bytes().size() : 0;
  }
  const size_t limit = std::max(kAlwaysFoldedBytes, kMostGrowth * input_bytes);
  for (const Value* output : node.outputs()) {
    if (bytes_of(output->type()) > limit) return too_large(bytes_of(output->type()));
  }

  std::vector<Datum> results;
  try {
    results = evaluate(node.op(), inputs, node.outputs().size());
  } catch (const Error& error) {
    // It may lie in a branch that is never taken.
    if (error.kind() != ErrorKind::kBadInput) throw;
    return Outcome::declined(error.what());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i].tensor();
    if (result.bytes().size() > limit) return too_large(result.bytes().size());
    patch.replace(node.output(i), patch.constant(result));
  }
  return Outcome::applied();
}

}  // namespace

Rules constant_rules() {
  return {
      {"fold-known-outputs", Exactness::kBitExact, fold_known_outputs},
      {"fold-constants", Exactness::kBitExact, fold_constants},
  };
}

}  // namespace edgewise::rules
