#include "rewrite/match.hpp"

namespace edgewise {

bool is_kind(const Node* node, ops::Unary::Kind kind) {
  const auto* unary = node != nullptr ? node->as<ops::Unary>() : nullptr;
  return unary != nullptr && unary->kind == kind;
}

bool is_kind(const Node* node, ops::Binary::Kind kind) {
  const auto* binary = node != nullptr ? node->as<ops::Binary>() : nullptr;
  return binary != nullptr && binary->kind == kind && node->inputs().size() == 2;
}

std::optional<double> scalar_of(const Value* value) {
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr || tensor->count() != 1) return std::nullopt;
  return tensor->to_doubles().front();
}

bool same_shape(const Value* a, const Value* b) {
  return a != nullptr && b != nullptr && a->shape() != nullptr && b->shape() != nullptr && *a->shape() == *b->shape();
}

}  // namespace edgewise
