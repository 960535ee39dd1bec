#include "rewrite/transposes.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/pool.hpp"
#include "ops/relayout.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

std::vector<int64_t> first_axes(size_t count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

bool can_change_layout(const Node& node, size_t rank) {
  if (!node.bodies().empty() || node.op().traits().has_effect) return false;
  // A pool's indices count positions in the old layout.
  if (node.op().is<ops::Pool>() && node.outputs().size() > 1) return false;
  return std::all_of(node.outputs().begin(), node.outputs().end(), [&](const Value* output) {
    return output->type().is_tensor() && output->shape() != nullptr && output->shape()->size() == rank;
  });
}

/// One element broadcasts alike in every layout.
bool is_single_element(const Value& value) {
  return std::all_of(value.shape()->begin(), value.shape()->end(), [](const Dim& size) { return size == 1; });
}

}  // namespace

std::optional<Permutation> permutation_of(const Node* node) {
  const auto* transpose = node != nullptr ? node->as<ops::Transpose>() : nullptr;
  if (transpose == nullptr) return std::nullopt;
  if (!transpose->perm.empty()) return is_permutation(transpose->perm) ? std::optional(transpose->perm) : std::nullopt;
  if (node->input(0)->shape() == nullptr) return std::nullopt;
  Permutation reversed = first_axes(node->input(0)->shape()->size());
  std::reverse(reversed.begin(), reversed.end());
  return reversed;
}

Value* transposed(Patch& patch, Value* value, const Permutation& permutation) {
  if (value->shape() == nullptr || value->shape()->size() > permutation.size()) {
    fail_internal("{} cannot be transposed as {} axes", value->type().to_string(), permutation.size());
  }
  const size_t missing_axes = permutation.size() - value->shape()->size();
  if (const Tensor* tensor = value->constant()) {
    Extents extents = tensor->extents();
    extents.insert(extents.begin(), missing_axes, 1);
    return patch.constant(transposed(tensor->reshaped(extents), permutation), value->name());
  }
  if (missing_axes > 0) {
    value = patch.add(ops::Unsqueeze{}, {value, patch.constant(Tensor::list(first_axes(missing_axes)))});
  }
  Permutation total = permutation;
  if (const std::optional<Permutation> earlier = permutation_of(value->producer())) {
    total = permute(*earlier, permutation);
    value = value->producer()->input(0);
  }
  return is_identity(total) ? value : patch.add(ops::Transpose{total}, {value});
}

const Node* add_in_layout(const Node& node, const Permutation& permutation, Patch& patch,
                          FunctionRef<Value*(Value*)> transpose_input) {
  if (!can_change_layout(node, permutation.size())) return nullptr;
  Relayout layout;
  layout.permutation = permutation;
  for (const Fact* fact : node.input_facts()) {
    layout.inputs.push_back({.fact = fact});
  }
  const std::optional<Op> op = node.op().relayout(layout);
  if (!op) return nullptr;

  std::vector<Value*> inputs;
  std::vector<std::pair<Value*, Value*>> moved;  // so that an input which is read twice is transposed once
  for (const Relayout::Input& change : layout.inputs) {
    Value* input = node.input(inputs.size());
    if (change.replacement) {
      input = patch.constant(*change.replacement);
    } else if (change.transposed && input != nullptr) {
      if (input->shape() == nullptr || input->shape()->size() > permutation.size()) return nullptr;
      if (!op->traits().elementwise || !is_single_element(*input)) {
        auto found = std::find_if(moved.begin(), moved.end(), [&](const auto& pair) { return pair.first == input; });
        input = found != moved.end() ? found->second : moved.emplace_back(input, transpose_input(input)).second;
      }
    }
    inputs.push_back(input);
  }
  const Node* result = patch.add_node({*op, std::move(inputs), node.outputs().size(), {}, node.sources()});
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    const SharedMeaning& meaning = node.output(i)->meaning();
    if (meaning) patch.set_meaning(result->output(i), std::make_shared<Meaning>(meaning->transposed(permutation)));
  }
  return result;
}

bool move_to_layout(const Node& node, const Permutation& permutation, Patch& patch) {
  const Node* moved =
      add_in_layout(node, permutation, patch, [&](Value* input) { return transposed(patch, input, permutation); });
  if (moved == nullptr) return false;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* result = moved->output(i);
    if (!is_identity(permutation)) result = patch.add(ops::Transpose{inverse(permutation)}, {result});
    patch.replace(node.output(i), result);
  }
  return true;
}

}  // namespace edgewise
