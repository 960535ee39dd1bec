// Shapes that exporters compute at run time become constants, while the batch stays open.

#include <algorithm>

#include "ops/movement/expand.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// How many values of a shape chain are searched for one that already holds the result.
constexpr size_t kMostSearched = 32;

/// The computed target itself, with 0 for each size that the input has on that axis. Unlike a target made from the
/// result's shape, it may have both 0 and -1, as the original cannot take an empty tensor either.
std::optional<std::vector<int64_t>> target_by_copying(const Node& node) {
  const Shape* input = node.input(0)->shape();
  const std::optional<Shape>& elements = node.input(1)->fact().elements;
  if (input == nullptr || !elements) return std::nullopt;
  std::vector<int64_t> target;
  for (const Dim& size : *elements) {
    const size_t axis = target.size();
    if (axis < input->size() && (*input)[axis] == size) {
      target.push_back(size.is_static() ? size.value() : 0);
    } else if (size.is_static() && (size != 0 || !node.as<ops::Reshape>()->allowzero)) {
      target.push_back(size.value());
    } else {
      return std::nullopt;
    }
  }
  return target;
}

Outcome fold_reshape_target(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Reshape>() || node.constant_input(1) != nullptr) return Outcome::no_match();
  const Shape* result = node.output()->shape();
  std::optional<std::vector<int64_t>> target;
  if (result != nullptr) target = constant_target(node.input(0)->shape(), *result);
  if (!target) target = target_by_copying(node);
  if (!target) return Outcome::declined("no constant target gives its shape for every size of the input");
  return replace_by(node, patch.add(ops::Reshape{}, {node.input(0), patch.constant(Tensor::list(*target))}), patch);
}

/// Expanding to a size that the input already has is expanding to 1.
Outcome fold_expand_target(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Expand>()) return Outcome::no_match();
  const Shape* input = node.input(0)->shape();
  const std::optional<Shape>& elements = node.input(1)->fact().elements;
  if (input == nullptr || !elements || node.constant_input(1) != nullptr) return Outcome::no_match();
  std::vector<int64_t> target;
  for (const Dim& size : *elements) {
    const size_t from_end = elements->size() - target.size();
    const bool is_kept = from_end <= input->size() && (*input)[input->size() - from_end] == size;
    if (!size.is_static() && !is_kept) return Outcome::declined("it expands to a size that is open");
    target.push_back(size.is_static() ? size.value() : 1);
  }
  return replace_by(node, patch.add(ops::Expand{}, {node.input(0), patch.constant(Tensor::list(target))}), patch);
}

/// A shape that is taken apart and put together again.
Outcome reuse_shape(const Node& node, Patch& patch) {
  if (node.outputs().size() != 1 || node.op().traits().has_effect) return Outcome::no_match();
  const Fact& wanted = node.output()->fact();
  if (!wanted.elements) return Outcome::no_match();
  std::vector<Value*> chain = {node.output()};
  for (size_t next = 0; next < std::min(chain.size(), kMostSearched); ++next) {
    if (chain[next]->producer() == nullptr) continue;
    for (Value* input : chain[next]->producer()->inputs()) {
      if (input == nullptr || !input->fact().elements) continue;
      if (input->fact() == wanted) return replace_by(node, input, patch);
      chain.push_back(input);
    }
  }
  return Outcome::no_match();
}

Outcome merge_views(const Node& node, Patch& patch) {
  if (!is_reshaping(&node) || node.output()->shape() == nullptr) return Outcome::no_match();
  const Node* inner = node.input(0)->producer();
  if (!is_reshaping(inner)) return Outcome::no_match();
  Value* source = inner->input(0);
  if (node.input(0)->sole_consumer() == nullptr && !same_shape(source, node.output())) return Outcome::no_match();
  Value* result = reshaped(patch, source, *node.output()->shape());
  return result != nullptr ? replace_by(node, result, patch) : Outcome::no_match();
}

}  // namespace

Rules shape_rules() {
  return {
      {"merge-views", Exactness::kBitExact, merge_views},
      {"fold-reshape-target", Exactness::kBitExact, fold_reshape_target},
      {"fold-expand-target", Exactness::kBitExact, fold_expand_target},
      {"reuse-shape", Exactness::kBitExact, reuse_shape},
  };
}

}  // namespace edgewise::rules
