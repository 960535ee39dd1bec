#include "ops/movement/old_opsets.hpp"

namespace edgewise::ops {
namespace {

constexpr int kNegativeAxesSince = 11;

}  // namespace

void ignore_consumed_inputs(NodeReader& node) {
  if (node.opset < 6) node.take("consumed_inputs");
}

void move_number_to_input(NodeReader& node, std::string_view name, size_t index) {
  const std::optional<FieldValue> value = node.take(name);
  if (!value) return;
  const DType dtype = node.input(0).dtype();
  const Tensor number = Tensor::scalar(as_float(*value, name));
  node.set_input(index, node.builder.constant(dtype == DType::kUnknown ? number : number.cast(dtype)));
}

void move_number_to_attribute(NodeWriter& node, size_t index, std::string_view name, int since) {
  const Tensor* number = node.constant(index);
  if (number != nullptr && number->cast(DType::kFloat32).cast(number->dtype()) != *number) node.require_opset(since);
  node.move_to_attribute(index, name, since, /*scalar=*/true);
}

Type input_type(const NodeWriter& node, size_t index) {
  if (!node.has(index)) return {};
  const NodeWriter::Input& input = node.inputs[index];
  return input.constant ? input.constant->type() : input.operand->type();
}

std::optional<size_t> data_rank(const NodeWriter& node) {
  const Type type = input_type(node, 0);
  return type.shape ? std::optional(type.shape->size()) : std::nullopt;
}

void bfloat16_needs(NodeWriter& node, int version) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (input_type(node, i).dtype == DType::kBfloat16) node.require_opset(version);
  }
}

void write_axis_from_front(NodeWriter& node, int64_t axis) {
  if (axis >= 0 || node.opset >= kNegativeAxesSince) return;
  const std::optional<size_t> rank = data_rank(node);
  if (!rank) return node.require_opset(kNegativeAxesSince);
  node.set("axis", axis + static_cast<int64_t>(*rank));
}

void write_axes_from_front(NodeWriter& node, size_t index, std::optional<size_t> rank) {
  const Tensor* given = node.constant(index);
  if (given == nullptr || node.opset >= kNegativeAxesSince) return;
  std::vector<int64_t> axes = given->to_integers();
  const std::vector<int64_t> original = axes;
  for (int64_t& axis : axes) {
    if (axis >= 0) continue;
    if (!rank) return node.require_opset(kNegativeAxesSince);
    axis += static_cast<int64_t>(*rank);
  }
  if (axes != original) {
    node.inputs[index] = {.constant = Tensor::from_integers(given->dtype(), given->extents(), axes)};
  }
}

}  // namespace edgewise::ops
