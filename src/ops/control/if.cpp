#include "ops/control/if.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/steering.hpp"

namespace edgewise::ops {
namespace {

enum Branch : size_t { kThen, kElse };

void check_condition(const Type& type) { expect_one(type, DType::kBool, "the condition"); }

Branch taken_by(const Tensor& condition) { return condition.to_integers().front() != 0 ? kThen : kElse; }

void check_result_count(Branch branch, size_t results, size_t outputs) {
  if (results == outputs) return;
  fail("the {} branch has {} results, but the node has {} outputs", branch == kThen ? "then" : "else", results,
       outputs);
}

std::vector<Fact> infer_branch(const Inference& node, Branch branch) {
  std::vector<Fact> captured;
  for (size_t i = 1; i < node.input_count(); ++i) {
    captured.push_back(node.input(i));
  }
  std::vector<Fact> results = node.body(branch).infer(captured);
  check_result_count(branch, results.size(), node.output_count());
  return results;
}

/// A body leaves a type unknown where one of its nodes rejects these inputs.
bool can_run(const std::vector<Fact>& results) {
  return std::none_of(results.begin(), results.end(),
                      [](const Fact& result) { return result.type.dtype == DType::kUnknown; });
}

}  // namespace

Traits If::traits() { return {.inputs = {1, kAnyNumber}, .outputs = {1, kAnyNumber}, .bodies = 2}; }

void If::infer(Inference& node) const {
  const Fact& condition = node.input(0);
  check_condition(condition.type);
  if (condition.constant) {
    const std::vector<Fact> results = infer_branch(node, taken_by(*condition.constant));
    for (size_t i = 0; i < results.size(); ++i) {
      node.output(i) = results[i];
    }
    return;
  }
  const std::vector<Fact> then_results = infer_branch(node, kThen);
  const std::vector<Fact> else_results = infer_branch(node, kElse);
  const std::vector<Fact>& first = can_run(then_results) ? then_results : else_results;
  const std::vector<Fact>& second = can_run(else_results) ? else_results : then_results;
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.output(i).type = either(first[i].type, second[i].type);
  }
}

void If::eval(Evaluation& node) const {
  // Nothing has validated a node with bodies before it runs.
  if (!node.has(0)) fail("the condition is missing");
  check_condition(node.inputs()[0].type());
  const Branch branch = taken_by(node.input(0));
  std::vector<Datum> results = node.body(branch).run(node.inputs().subspan(1));
  check_result_count(branch, results.size(), node.output_count());
  for (size_t i = 0; i < results.size(); ++i) {
    node.set_output(std::move(results[i]), i);
  }
}

}  // namespace edgewise::ops
