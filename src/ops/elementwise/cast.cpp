#include "ops/elementwise/cast.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ops/elementwise/symbolic.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/relayout.hpp"
#include "tensor/packed.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::ops {
namespace {

bool is_float8(DType dtype) { return is_float(dtype) && bits_of(dtype) == 8; }

/// The encoder itself rounds to the nearest.
double to_power_of_two(double value, Float8Rounding::Mode mode) {
  if (mode == Float8Rounding::Mode::kNearest || !std::isnormal(value)) return value;
  const double below = std::ldexp(1.0, std::ilogb(value));
  return mode == Float8Rounding::Mode::kUp && below < std::fabs(value) ? 2 * below : below;
}

Tensor converted(const Tensor& tensor, DType to, const Float8Rounding& rounding) {
  if (!is_float8(to) || tensor.dtype() == to) return tensor.cast(to);
  std::vector<double> values = tensor.to_doubles();
  for (double& value : values) {
    if (rounding.saturate) value = saturate_float8(value, to);
    if (to == DType::kFloat8E8m0) value = to_power_of_two(value, rounding.round_mode);
  }
  return Tensor::from_doubles(to, tensor.extents(), values);
}

void write_conversion(NodeWriter& node, DType to) {
  node.require_opset(std::max(first_opset_with(input_type(node, 0).dtype), first_opset_with(to)));
  if (!is_float8(to)) node.remove("saturate");
  if (to != DType::kFloat8E8m0) node.remove("round_mode");
}

}  // namespace

int first_opset_with(DType dtype) {
  if (dtype == DType::kBfloat16) return 13;
  if (dtype == DType::kFloat8E8m0) return 24;
  if (is_float8(dtype)) return 19;
  if (bits_of(dtype) == 4) return is_float(dtype) ? 23 : 21;
  return bits_of(dtype) == 2 ? 25 : 1;
}

void Float8Rounding::fields(Fields& field) {
  static constexpr std::array<std::string_view, 3> kModes = {"up", "down", "nearest"};
  field("saturate", saturate);
  field("round_mode", round_mode, kModes);
}

void Cast::fields(Fields& field) {
  field("to", to);
  float8.fields(field);
}

Traits Cast::traits() { return {.elementwise = true}; }

void Cast::infer(Inference& node) const {
  if (to == DType::kUnknown) fail("the attribute 'to' is missing");
  node.set_dtype(to);
  node.set_shape(node.shape(0));
  propagate_elements(node, 1, [](std::span<const Dim> operands) { return std::optional(operands[0]); });
}

void Cast::eval(Evaluation& node) const { node.set_output(converted(node.input(0), to, float8)); }

void Cast::write(NodeWriter& node) const { write_conversion(node, to); }

Traits CastLike::traits() { return {.inputs = {2, 2}, .since_opset = 15}; }

void CastLike::infer(Inference& node) const {
  Cast{node.dtype(1)}.infer(node);
  // Only the type of input 1 counts, so the result can be constant although that input is not.
  const std::optional<Tensor>& constant = node.input(0).constant;
  if (constant && constant->count() <= kSmallTensor) {
    node.output() = Fact::of(converted(*constant, node.dtype(1), float8));
  }
}

void CastLike::write(NodeWriter& node) { write_conversion(node, input_type(node, 1).dtype); }

std::vector<Operand*> CastLike::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (inputs[1]->dtype() == DType::kUnknown) return {};
  return {builder.build(Cast{inputs[1]->dtype(), float8}, {inputs[0]})};
}

bool CastLike::relayout(Relayout& layout) {
  layout.transpose_input(0);
  return true;
}

Traits BitCast::traits() { return {.since_opset = 26, .elementwise = true}; }

void BitCast::infer(Inference& node) const {
  if (to == DType::kUnknown) fail("the attribute 'to' is missing");
  if (bits_of(to) != bits_of(node.dtype(0))) {
    fail("{} has {} bits and {} has {}; Cast converts between widths", name_of(node.dtype(0)), bits_of(node.dtype(0)),
         name_of(to), bits_of(to));
  }
  node.set_dtype(to);
  node.set_shape(node.shape(0));
}

void BitCast::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  // A bool must be 0 or 1 before C++ may read it.
  const DType stored = to == DType::kBool ? DType::kUint8 : to;
  const auto packed = std::make_shared<Tensor>(pack_elements(x));
  node.set_output(unpack_elements(stored, x.extents(), {packed->bytes(), packed}).cast(to));
}

}  // namespace edgewise::ops
