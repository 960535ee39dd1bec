// What is known before the run is computed before the run.

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "ops/evaluation.hpp"
#include "ops/work.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// A folded result may have this size, or this many times that of its inputs.
constexpr size_t kAlwaysFoldedBytes = size_t{1} << 20;
constexpr size_t kMostGrowth = 2;

/// Growth compounds along a chain of nodes. So a result that outgrows every input may have only so many elements.
constexpr int64_t kMostGrownElements = int64_t{1} << 26;

/// A fold may take kAlwaysFoldedWork operations, or this many for each element of its inputs.
constexpr int64_t kMostWorkPerElement = 512;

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
  if (traits.has_effect || traits.is_unpredictable || is_boundary(&node)) return false;
  // Nothing bounds the trips of a loop.
  if (!node.bodies().empty()) return false;
  const auto is_known = [](const Value* input) { return input == nullptr || input->constant() != nullptr; };
  const auto is_tensor = [](const Value* output) { return output->type().is_tensor(); };
  return std::all_of(node.inputs().begin(), node.inputs().end(), is_known) &&
         std::all_of(node.outputs().begin(), node.outputs().end(), is_tensor);
}

/// For a static type.
size_t bytes_of(const Type& type) { return count_bytes(type.dtype, extents_of(*type.shape)); }

/// What folding a node may cost, given the constants that it reads.
class Allowance {
 public:
  explicit Allowance(const Node& node) {
    size_t bytes = 0;
    int64_t elements = 0;
    for (const Value* input : node.inputs()) {
      if (input == nullptr) continue;
      bytes += input->constant()->bytes().size();
      elements += input->constant()->count();
      most_elements_ = std::max(most_elements_, input->constant()->count());
    }
    most_bytes_ = std::max(kAlwaysFoldedBytes, kMostGrowth * bytes);
    most_work_ = std::max(kAlwaysFoldedWork, checked_multiply(kMostWorkPerElement, elements));
  }

  /// A size that is still open passes.
  bool admits_result(const Type& type) const {
    if (!type.is_static()) return true;
    return bytes_of(type) <= most_bytes_ && count_elements(extents_of(*type.shape)) <= most_elements_;
  }

  bool admits_work(int64_t operations) const { return operations <= most_work_; }

 private:
  size_t most_bytes_ = 0;
  int64_t most_elements_ = kMostGrownElements;
  int64_t most_work_ = 0;
};

Outcome too_large(const Type& type) {
  return Outcome::declined(fmt::format("its result would take {}", format_bytes(static_cast<int64_t>(bytes_of(type)))));
}

Outcome fold_within_allowance(const Node& node, Patch& patch) {
  const Allowance allowance(node);
  for (const Value* output : node.outputs()) {
    if (!allowance.admits_result(output->type())) return too_large(output->type());
  }
  const int64_t work = count_work(node.op(), node.input_facts(), node.output()->fact());
  if (!allowance.admits_work(work)) {
    return Outcome::declined(fmt::format("computing it would take {} operations", format_magnitude(work)));
  }

  std::vector<Datum> inputs;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input != nullptr ? Datum(*input->constant()) : Datum());
  }
  const std::vector<Datum> results = evaluate(node.op(), inputs, node.outputs().size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i].tensor();
    if (!allowance.admits_result(result.type())) return too_large(result.type());
    patch.replace(node.output(i), patch.constant(result));
  }
  return Outcome::applied();
}

Outcome fold_constants(const Node& node, Patch& patch) {
  if (!can_evaluate(node)) return Outcome::no_match();
  try {
    return fold_within_allowance(node, patch);
  } catch (const Error& error) {
    // It may lie in a branch that is never taken.
    if (error.kind() != ErrorKind::kBadInput) throw;
    return Outcome::declined(error.what());
  }
}

}  // namespace

Rules constant_rules() {
  return {
      {"fold-known-outputs", Exactness::kBitExact, fold_known_outputs},
      {"fold-constants", Exactness::kBitExact, fold_constants},
  };
}

}  // namespace edgewise::rules
