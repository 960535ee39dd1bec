#include "ir/well_formed.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/control/if.hpp"
#include "ops/control/loop.hpp"

namespace edgewise {
namespace {

constexpr std::string_view kWayOut = "export the model again";

std::string_view body_name(const Op& op, size_t index) {
  if (!op.is<ops::If>()) return "subgraph";
  return index == 0 ? "then branch" : "else branch";
}

}  // namespace

bool is_untyped(const Value* value) { return value != nullptr && value->type() == Type(); }

bool lacks_dtype(const Value* value) { return value->dtype() == DType::kUnknown; }

BodyAlignment body_alignment(const Op& op) {
  if (op.is<ops::If>()) return {1, 0};
  return op.is<ops::Loop>() ? BodyAlignment{ops::Loop::kFirstCarried, 1} : BodyAlignment{};
}

void check_bodies_fit(const Node& node) {
  const size_t body_count = node.op().traits().bodies;
  if (node.bodies().size() != body_count) {
    fail("it takes {} subgraphs, but has {}; {}", body_count, node.bodies().size(), kWayOut);
  }
  if (body_count == 0) return;

  const BodyAlignment alignment = body_alignment(node.op());
  const size_t first_required = node.op().is<ops::Loop>() ? ops::Loop::kFirstCarried : size_t{0};
  for (size_t i = first_required; i < std::max<size_t>(node.inputs().size(), 1); ++i) {
    if (node.input(i) == nullptr) fail("input {} is missing; {}", i, kWayOut);
  }
  const size_t inputs = alignment.in_body + std::max(node.inputs().size(), alignment.in_node) - alignment.in_node;
  const size_t results = alignment.in_body + node.outputs().size();
  for (size_t i = 0; i < body_count; ++i) {
    const Graph& body = *node.bodies()[i];
    const std::string_view name = body_name(node.op(), i);
    if (body.inputs().size() != inputs) {
      fail("its {} takes {} inputs, but is given {}; {}", name, body.inputs().size(), inputs, kWayOut);
    }
    if (body.outputs().size() != results) {
      fail("its {} has {} results, but the node's outputs need {}; {}", name, body.outputs().size(), results, kWayOut);
    }
  }
}

}  // namespace edgewise
