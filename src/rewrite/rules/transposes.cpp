// Transposes sink towards the outputs while that adds none, and rise only where that removes one. So they come to rest.

#include "rewrite/transposes.hpp"

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "rewrite/portability.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// Whom the graph is for.
enum class Audience { kOnnx, kBackEnd };

/// How many nodes a transpose may rise through in search of one to merge with.
constexpr int kMostLevels = 6;

bool may_become(const Node& node, const Node& moved, Audience audience) {
  if (audience == Audience::kOnnx) return is_portable_move(node, moved);
  // A form that ONNX lacks is one that the back end chose.
  return has_onnx_form(node) || !has_onnx_form(moved);
}

/// Whether transposing `value` by `permutation` undoes the Transpose that made it.
bool cancels(const Value* value, const Permutation& permutation) {
  const std::optional<Permutation> earlier = permutation_of(value->producer());
  return earlier && *earlier == inverse(permutation);
}

Outcome merge_transposes(const Node& node, Patch& patch) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  if (!permutation || node.input(0)->shape() == nullptr) return Outcome::no_match();
  if (!permutation_of(node.input(0)->producer())) return Outcome::no_match();
  return replace_by(node, transposed(patch, node.input(0), *permutation), patch);
}

Outcome transpose_into_gemm(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Gemm>()) return Outcome::no_match();
  for (const size_t side : {0, 1}) {
    if (!cancels(node.input(side), {1, 0})) continue;
    ops::Gemm gemm = *node.as<ops::Gemm>();
    bool& flag = side == 0 ? gemm.trans_a : gemm.trans_b;
    flag = !flag;
    std::vector<Value*> inputs = node.inputs();
    inputs[side] = inputs[side]->producer()->input(0);
    return replace_by(node, patch.add(gemm, inputs), patch);
  }
  return Outcome::no_match();
}

/// Such a Transpose leaves every element where it is.
bool moves_only_unit_axes(const Node* node) {
  const std::optional<Permutation> permutation = permutation_of(node);
  if (!permutation || node->input(0)->shape() == nullptr) return false;
  Permutation others = *permutation;
  std::erase_if(others, [&](int64_t axis) { return (*node->input(0)->shape())[axis] == 1; });
  return std::is_sorted(others.begin(), others.end());
}

/// Alone it stays a Transpose, which may yet cancel.
Outcome transpose_into_view(const Node& node, Patch& patch) {
  const Node* inner = private_producer(node.input(0));
  const bool is_pair =
      (is_reshaping(&node) && moves_only_unit_axes(inner)) || (moves_only_unit_axes(&node) && is_reshaping(inner));
  if (!is_pair || node.output()->shape() == nullptr) return Outcome::no_match();
  Value* result = reshaped(patch, inner->input(0), *node.output()->shape());
  return result != nullptr ? replace_by(node, result, patch) : Outcome::no_match();
}

/// For a reshaping that only merges neighbouring axes: the axes of `from` that make each axis of `to`.
std::optional<std::vector<Permutation>> merged_axes(const Shape& from, const Shape& to) {
  std::vector<Permutation> groups;
  size_t next = 0;
  for (const Dim& size : to) {
    Permutation& group = groups.emplace_back();
    Dim merged = 1;
    while (next < from.size() && (merged != size || from[next] == 1)) {
      merged = merged * from[next];
      group.push_back(static_cast<int64_t>(next++));
    }
    if (merged != size) return std::nullopt;
  }
  return next == from.size() ? std::optional(groups) : std::nullopt;
}

/// Axes that are merged only to be transposed, and then parted again.
Outcome transpose_between_views(const Node& node, Patch& patch) {
  const Node* transpose = is_reshaping(&node) ? private_producer(node.input(0)) : nullptr;
  const std::optional<Permutation> permutation = permutation_of(transpose);
  const Node* view = permutation ? transpose->input(0)->producer() : nullptr;
  if (!is_reshaping(view)) return Outcome::no_match();
  const Shape* source = view->input(0)->shape();
  const Shape* merged = view->output()->shape();
  const auto groups = source != nullptr && merged != nullptr ? merged_axes(*source, *merged) : std::nullopt;
  if (!groups || node.output()->shape() == nullptr) return Outcome::no_match();
  Permutation whole;
  for (const Permutation& group : permute(*groups, *permutation)) {
    whole.insert(whole.end(), group.begin(), group.end());
  }
  if (permute(*source, whole) != *node.output()->shape()) return Outcome::no_match();
  return replace_by(node, transposed(patch, view->input(0), whole), patch);
}

/// Whether the transposes before `node` go away in the layout `permutation`, at least as many as appear after it.
bool is_worth_sinking(const Node& node, const Permutation& permutation, Audience audience, Patch& trial) {
  std::vector<const Value*> freed;
  bool needs_new_transpose = false;
  const Node* moved = add_in_layout(node, permutation, trial, [&](Value* input) {
    if (!cancels(input, permutation)) {
      needs_new_transpose = needs_new_transpose || input->constant() == nullptr;
    } else if (input->sole_consumer() != nullptr) {
      freed.push_back(input);
    }
    return transposed(trial, input, permutation);
  });
  if (moved == nullptr || needs_new_transpose || !may_become(node, *moved, audience)) return false;
  for (const Value* input : moved->inputs()) {
    std::erase(freed, input);
  }
  const auto is_read = [](const Value* output) { return !output->uses().empty(); };
  return std::count_if(node.outputs().begin(), node.outputs().end(), is_read) <= std::ssize(freed);
}

Outcome sink_transpose(const Node& node, Patch& patch, Audience audience) {
  if (node.op().is<ops::Transpose>()) return Outcome::no_match();
  if (audience == Audience::kOnnx && is_boundary(&node)) return Outcome::no_match();
  // Back ends compute 16-bit floats in float32, and would bring it back.
  if (node.op().is<ops::Cast>() && is_small_float(node.output()->dtype())) return Outcome::no_match();
  for (const Value* input : node.inputs()) {
    const std::optional<Permutation> permutation = permutation_of(private_producer(input));
    if (!permutation) continue;
    // Nothing reads what the trial adds, so committing drops it.
    const Permutation layout = inverse(*permutation);
    const bool moved = is_worth_sinking(node, layout, audience, patch) && move_to_layout(node, layout, patch);
    return moved ? Outcome::applied() : Outcome::no_match();
  }
  return Outcome::no_match();
}

/// Finds the cheapest way to a transposed value: a Transpose, or the nodes that compute it in the other layout.
class Hoister {
 public:
  struct Result {
    Value* value;
    int64_t added_nodes;  // less those that go away
  };

  Hoister(Patch& patch, Permutation permutation, Audience audience)
      : patch_(patch), permutation_(std::move(permutation)), audience_(audience) {}

  std::optional<Result> through_producer(const Value* value, int levels) {
    const Node* node = private_producer(value);
    if (levels == 0 || node == nullptr || node->outputs().size() != 1 || node->op().is<ops::Transpose>()) {
      return std::nullopt;
    }
    int64_t added_nodes = 0;
    const Node* moved = add_in_layout(*node, permutation_, patch_, [&](Value* input) {
      const Result result = cheapest(input, levels - 1);
      added_nodes += result.added_nodes;
      return result.value;
    });
    if (moved == nullptr || !may_become(*node, *moved, audience_)) return std::nullopt;
    return Result{moved->output(), added_nodes};
  }

 private:
  static constexpr int64_t kForbidden = int64_t{1} << 30;

  Result cheapest(Value* value, int levels) {
    const int64_t direct = cost_of_transposing(value);
    const std::optional<Result> deeper = through_producer(value, levels);
    if (deeper && deeper->added_nodes < direct) return *deeper;
    return {transposed(patch_, value, permutation_), direct};
  }

  int64_t cost_of_transposing(const Value* value) const {
    if (value->constant() != nullptr) return 0;
    if (audience_ == Audience::kOnnx && is_boundary(value->producer())) return kForbidden;
    if (value->shape()->size() < permutation_.size()) return 2;
    const int64_t freed = permutation_of(private_producer(value)) ? 1 : 0;
    return (cancels(value, permutation_) ? 0 : 1) - freed;
  }

  Patch& patch_;
  Permutation permutation_;
  Audience audience_;
};

Outcome hoist_transpose(const Node& node, Patch& patch, Audience audience) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  if (!permutation) return Outcome::no_match();
  const std::optional<Hoister::Result> result =
      Hoister(patch, *permutation, audience).through_producer(node.input(0), kMostLevels);
  if (!result || result->added_nodes > 0) return Outcome::no_match();
  return replace_by(node, result->value, patch);
}

template <Audience kAudience>
Rules rules_for() {
  return {
      {"merge-transposes", Exactness::kBitExact, merge_transposes},
      {"transpose-into-gemm", Exactness::kBitExact, transpose_into_gemm},
      {"transpose-into-view", Exactness::kBitExact, transpose_into_view},
      {"transpose-between-views", Exactness::kBitExact, transpose_between_views},
      // A reduction adds in another order in another layout.
      {"hoist-transpose", Exactness::kReassociating,
       [](const Node& node, Patch& patch) { return hoist_transpose(node, patch, kAudience); }},
      {"sink-transpose", Exactness::kReassociating,
       [](const Node& node, Patch& patch) { return sink_transpose(node, patch, kAudience); }},
  };
}

}  // namespace

Rules portable_transpose_rules() { return rules_for<Audience::kOnnx>(); }

}  // namespace edgewise::rules

namespace edgewise {

Rules transpose_rules() { return rules::rules_for<rules::Audience::kBackEnd>(); }

}  // namespace edgewise
