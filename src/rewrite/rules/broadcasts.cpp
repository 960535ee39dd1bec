// What an exporter expands by hand is left to broadcasting. Attention masks of all ones go away like this.

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/where.hpp"
#include "ops/movement/expand.hpp"
#include "ops/shape/generators.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

struct Expansion {
  Value* source;
  Value* sizes;
};

std::optional<Expansion> as_expansion(const Value* value, Patch& patch) {
  if (const Node* expand = produced_by<ops::Expand>(value)) return Expansion{expand->input(0), expand->input(1)};
  const Node* fill = produced_by<ops::ConstantOfShape>(value);
  if (fill == nullptr) return std::nullopt;
  return Expansion{patch.constant(fill->as<ops::ConstantOfShape>()->value.reshaped({})), fill->input(0)};
}

/// Whether all its inputs broadcast against each other, in every opset that we write.
bool broadcasts_freely(const Node& node) {
  const auto* binary = node.as<ops::Binary>();
  if (binary == nullptr) return node.op().is<ops::Where>();
  return binary->kind != BinaryKind::kPRelu && node.op().traits().inputs.most == 2;
}

Outcome drop_expansion(const Node& node, Patch& patch) {
  if (!broadcasts_freely(node)) return Outcome::no_match();
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const std::optional<Expansion> expansion = as_expansion(node.input(i), patch);
    if (!expansion) continue;
    std::vector<Value*> inputs = node.inputs();
    inputs[i] = expansion->source;
    Value* result = patch.add(node.op(), inputs);
    if (same_shape(result, node.output())) return replace_by(node, result, patch);
  }
  return Outcome::no_match();
}

/// A function of an expanded constant is the expansion of another.
Outcome fold_before_expansion(const Node& node, Patch& patch) {
  const bool is_pointwise = broadcasts_freely(node) || node.op().is<ops::Unary>() || node.op().is<ops::Cast>();
  if (!is_pointwise) return Outcome::no_match();
  std::vector<Value*> inputs = node.inputs();
  Value* sizes = nullptr;
  for (Value*& input : inputs) {
    if (const std::optional<Expansion> expansion = sizes == nullptr ? as_expansion(input, patch) : std::nullopt) {
      input = expansion->source;
      sizes = expansion->sizes;
      if (input->constant() == nullptr) return Outcome::no_match();
    } else if (!scalar_of(input)) {
      return Outcome::no_match();
    }
  }
  if (sizes == nullptr) return Outcome::no_match();
  return replace_by(node, patch.add(ops::Expand{}, {patch.add(node.op(), inputs), sizes}), patch);
}

/// A Where whose condition is the same everywhere, and an And or an Or that one side leaves to the other.
Outcome drop_decided_choice(const Node& node, Patch& patch) {
  const auto is_everywhere = [&](size_t index, bool truth) {
    return node.constant_input(index) != nullptr && is_all(*node.constant_input(index), truth ? 1 : 0);
  };
  Value* chosen = nullptr;
  if (node.op().is<ops::Where>()) {
    if (is_everywhere(0, true)) chosen = node.input(1);
    if (is_everywhere(0, false)) chosen = node.input(2);
  } else if (is_kind(&node, BinaryKind::kAnd) || is_kind(&node, BinaryKind::kOr)) {
    const bool neutral = is_kind(&node, BinaryKind::kAnd);
    if (is_everywhere(0, neutral)) chosen = node.input(1);
    if (is_everywhere(1, neutral)) chosen = node.input(0);
  }
  return chosen != nullptr && same_shape(chosen, node.output()) ? replace_by(node, chosen, patch) : Outcome::no_match();
}

}  // namespace

Rules broadcast_rules() {
  return {
      {"drop-expansion", Exactness::kBitExact, drop_expansion},
      {"fold-before-expansion", Exactness::kBitExact, fold_before_expansion},
      {"drop-decided-choice", Exactness::kBitExact, drop_decided_choice},
  };
}

}  // namespace edgewise::rules
