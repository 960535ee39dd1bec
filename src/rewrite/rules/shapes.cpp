// Shapes that exporters compute at run time become constants, while the batch stays open.

#include <algorithm>

#include "ops/movement/concat.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/shape/shape_of.hpp"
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

/// One size, taken out as a scalar and made a list again.
Outcome unsqueeze_into_gather(const Node& node, Patch& patch) {
  const Node* gather = is_reshaping(&node) ? produced_by<ops::Gather>(node.input(0)) : nullptr;
  const Tensor* index = gather != nullptr ? gather->constant_input(1) : nullptr;
  const bool is_list_of_one =
      node.outputs().size() == 1 && node.output()->shape() != nullptr && *node.output()->shape() == Shape{1};
  if (index == nullptr || index->rank() != 0 || !is_list_of_one) return Outcome::no_match();
  Value* result = patch.add(gather->op(), {gather->input(0), patch.constant(index->reshaped({1}))});
  return same_shape(result, node.output()) ? replace_by(node, result, patch) : Outcome::no_match();
}

/// The whole shape of an input, if a node takes it already.
Value* existing_shape_of(const Value& input) {
  for (const Use& use : input.uses().first(std::min(input.uses().size(), kMostSearched))) {
    if (use.node != nullptr && use.node->op() == Op(ops::ShapeOf{})) return use.node->output();
  }
  return nullptr;
}

/// Where each of `wanted` is in `shape`, if all are.
std::optional<std::vector<int64_t>> positions_in(const Shape& shape, const Shape& wanted) {
  std::vector<int64_t> positions;
  for (const Dim& size : wanted) {
    const auto found = std::find(shape.begin(), shape.end(), size);
    if (found == shape.end()) return std::nullopt;
    positions.push_back(found - shape.begin());
  }
  return positions;
}

/// Every layer of a transformer asks its own input for the batch and the length. Asked of the model's input, all those
/// chains are duplicates.
Outcome sizes_from_input(const Node& node, Patch& patch) {
  if (node.outputs().size() != 1 || node.op().traits().has_effect) return Outcome::no_match();
  const Fact& wanted = node.output()->fact();
  if (!wanted.elements || wanted.type.dtype != DType::kInt64) return Outcome::no_match();
  if (node.op().is<ops::ShapeOf>() && node.input(0)->is_input()) return Outcome::no_match();
  const std::vector<Value*>& inputs = patch.graph().inputs();
  for (Value* input : std::span(inputs).first(std::min(inputs.size(), kMostSearched))) {
    if (!input->type().is_tensor() || input->shape() == nullptr) continue;
    const std::optional<std::vector<int64_t>> positions = positions_in(*input->shape(), *wanted.elements);
    if (!positions) continue;
    Value* sizes = existing_shape_of(*input);
    if (sizes != nullptr && node.input(0) == sizes && !node.op().is<ops::Concat>()) return Outcome::no_match();
    if (sizes == nullptr) {
      // A new Shape node must take the place of an old one.
      if (privately_produced_by<ops::ShapeOf>(node.input(0)) == nullptr) continue;
      sizes = patch.add(ops::ShapeOf{}, {input});
    }
    const Tensor indices = Tensor::of(extents_of(*wanted.type.shape), *positions);
    return replace_by(node, patch.add(ops::Gather{}, {sizes, patch.constant(indices)}), patch);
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
      {"sizes-from-input", Exactness::kBitExact, sizes_from_input},
      {"unsqueeze-into-gather", Exactness::kBitExact, unsqueeze_into_gather},
  };
}

}  // namespace edgewise::rules
