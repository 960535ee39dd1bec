#include "ops/sequence/optional.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"

namespace edgewise::ops {
namespace {

/// Without the shape, which says nothing of a value that does not exist.
Type type_spelled(std::string_view text) {
  constexpr std::string_view kSequence = "sequence<";
  const bool is_sequence = text.starts_with(kSequence);
  const std::string_view item = text.substr(is_sequence ? kSequence.size() : 0);
  const std::optional<DType> dtype = dtype_named(item.substr(0, item.find('[')));
  if (!dtype) fail("without an input, the attribute 'type' must name a tensor or a sequence, but is '{}'", text);
  return {.dtype = *dtype, .is_sequence = is_sequence};
}

void plain_input_needs_opset_18(NodeWriter& node) {
  if (!input_type(node, 0).is_optional) node.require_opset(18);
}

}  // namespace

void Optional::fields(Fields& field) { field("type", type); }

Traits Optional::traits() { return {.inputs = {0, 1}, .since_opset = 15}; }

void Optional::infer(Inference& node) const {
  node.output().type = node.has(0) ? node.input(0).type : type_spelled(type);
  node.output().type.is_optional = true;
}

void Optional::eval(Evaluation& node) { node.set_output(node.has(0) ? node.inputs()[0] : Datum()); }

void Optional::write(NodeWriter& node) {
  if (node.has(0)) node.remove("type");
}

Traits OptionalHasElement::traits() { return {.inputs = {0, 1}, .since_opset = 15}; }

void OptionalHasElement::infer(Inference& node) {
  node.output().type = {DType::kBool, Shape()};
  if (!node.has(0) || !node.input(0).type.is_optional) node.output().constant = Tensor::scalar(node.has(0));
}

void OptionalHasElement::eval(Evaluation& node) { node.set_output(Tensor::scalar(node.has(0))); }

void OptionalHasElement::write(NodeWriter& node) { plain_input_needs_opset_18(node); }

Traits OptionalGetElement::traits() { return {.since_opset = 15}; }

void OptionalGetElement::infer(Inference& node) {
  node.output().type = node.input(0).type;
  node.output().type.is_optional = false;
}

void OptionalGetElement::eval(Evaluation& node) {
  if (!node.has(0)) fail("the optional is empty; ask OptionalHasElement first");
  node.set_output(node.inputs()[0]);
}

void OptionalGetElement::write(NodeWriter& node) { plain_input_needs_opset_18(node); }

}  // namespace edgewise::ops
