#include "ops/quantization/linear.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/elementwise/cast.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/relayout.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

Traits boundary_traits() { return {.inputs = {2, 3}, .since_opset = 10, .quant_role = QuantRole::kBoundary}; }

bool is_code(DType dtype) {
  if (is_float(dtype)) return bits_of(dtype) <= 8 && dtype != DType::kFloat8E8m0;
  return is_integer(dtype) && bits_of(dtype) <= 16;
}

/// A float type that arithmetic can be done in.
bool is_computable(DType dtype) { return is_float(dtype) && bits_of(dtype) >= 16; }

double rounded_to(DType dtype, double value) {
  if (dtype == DType::kFloat64) return value;
  if (dtype == DType::kFloat32) return static_cast<float>(value);
  return decode_small_float(encode_small_float(value, dtype), dtype);
}

/// One scale serves the whole tensor, whatever its rank and whatever `axis` says.
bool is_per_tensor(const Type& scale) { return scale.shape && product(*scale.shape) == 1; }

void expect_shape(const Shape& shape, const Shape& expected, std::string_view what) {
  if (Type{DType::kFloat32, shape}.is_compatible_with({DType::kFloat32, expected})) return;
  fail("{} must have the shape {}, but has {}", what, format_shape(expected), format_shape(shape));
}

void infer_shape(const Inference& node, int64_t axis, int64_t block_size) {
  if (block_size < 0) fail("'block_size' must not be negative, but is {}", block_size);
  node.output().type.shape = node.input(0).type.shape;
  const Shape& scale = node.shape(kScale);
  const bool may_be_per_tensor = !differs(product(scale), 1);
  if (node.has(kZeroPoint) && (!may_be_per_tensor || differs(product(node.shape(kZeroPoint)), 1))) {
    expect_shape(node.shape(kZeroPoint), scale, "the zero point");
  }
  if (may_be_per_tensor) return;
  const Shape& x = node.shape(0);
  const size_t index = normalize_axis(axis, x.size());
  if (block_size == 0) return expect_shape(scale, {x[index]}, fmt::format("a scale along axis {}", axis));
  Shape blocks = x;
  blocks[index] = ceil_div(x[index], block_size);
  expect_shape(scale, blocks, fmt::format("a scale for blocks of {}", block_size));
}

/// The scale and the zero point of each element of input 0.
class Parameters {
 public:
  Parameters(const Evaluation& node, int64_t axis, int64_t block_size)
      : scales_(node.input(kScale).to_floats()),
        zero_points_(node.has(kZeroPoint) ? node.input(kZeroPoint).to_doubles() : std::vector<double>(scales_.size())),
        block_size_(block_size) {
    if (scales_.size() == 1) return;
    const size_t index = normalize_axis(axis, node.input(0).rank());
    lanes_.emplace(node.input(0).extents(), index, index + 1);
  }

  float scale(int64_t element) const { return scales_[index_of(element)]; }
  double zero_point(int64_t element) const { return zero_points_[index_of(element)]; }

 private:
  int64_t index_of(int64_t element) const {
    if (!lanes_) return 0;
    const int64_t step = element / lanes_->inner % lanes_->length;
    if (block_size_ == 0) return step;
    const int64_t outer = element / lanes_->inner / lanes_->length;
    const int64_t block = outer * ceil_divide(lanes_->length, block_size_) + step / block_size_;
    return block * lanes_->inner + element % lanes_->inner;
  }

  std::vector<float> scales_;
  std::vector<double> zero_points_;
  int64_t block_size_;
  std::optional<Lanes> lanes_;  // none for one scale
};

DType input_dtype(const NodeWriter& node, size_t index) { return node.inputs[index].operand->dtype(); }

/// Comes last in `write`, as it may put constants in the place of inputs.
void write_parameters(NodeWriter& node, DType codes) {
  node.require_opset(bits_of(codes) == 16 ? 21 : first_opset_with(codes));
  node.require_opset(first_opset_with(input_dtype(node, kScale)));
  if (is_small_float(input_dtype(node, kScale))) node.require_opset(19);
  if (!is_per_tensor(node.inputs[kScale].operand->type())) {
    node.require_opset(13);
    if (!node.has_attribute("axis")) node.set("axis", int64_t{1});  // TensorRT takes a missing one as 0
    return node.attribute_needs("block_size", 21);
  }
  node.remove("axis");
  node.remove("block_size");
  // ONNX takes only a scalar for the whole tensor.
  for (const size_t index : {kScale, kZeroPoint}) {
    const Tensor* tensor = node.constant(index);
    if (tensor != nullptr && tensor->rank() > 0) node.inputs[index] = {nullptr, tensor->reshaped({})};
  }
}

bool relayout_axis(Relayout& layout, int64_t& axis, int64_t block_size) {
  const Type& scale = layout.inputs[kScale].fact->type;
  if (block_size != 0 || !scale.is_static()) return false;
  if (!is_per_tensor(scale)) axis = layout.moved_axis(axis);
  layout.transpose_input(0);
  return true;
}

DType code_dtype(DType declared) { return declared == DType::kUnknown ? DType::kUint8 : declared; }

}  // namespace

void Quantize::fields(Fields& field) {
  field("axis", axis);
  field("block_size", block_size);
  field("output_dtype", output_dtype);
  field("precision", precision);
  field("saturate", saturate);
}

Traits Quantize::traits() { return boundary_traits(); }

DType Quantize::division_dtype(DType scale) const {
  if (precision != DType::kUnknown) return precision;
  return is_computable(scale) && is_small_float(scale) ? scale : DType::kFloat32;
}

void Quantize::infer(Inference& node) const {
  if (node.dtype(0) != DType::kInt32) node.expect_float(0);
  if (node.dtype(kScale) != DType::kInt32) node.expect_float(kScale);
  if (node.has(kZeroPoint) && output_dtype != DType::kUnknown) node.expect_dtype(kZeroPoint, output_dtype);
  const DType codes = node.has(kZeroPoint) ? node.dtype(kZeroPoint) : code_dtype(output_dtype);
  if (!is_code(codes)) {
    fail("the codes must be integers of up to 16 bits or floats of 4 or 8, but are {}", name_of(codes));
  }
  if (precision != DType::kUnknown && !is_computable(precision)) {
    fail("'precision' must be a float type of 16 bits or more, but is {}", name_of(precision));
  }
  node.set_dtype(codes);
  infer_shape(node, axis, block_size);
}

void Quantize::eval(Evaluation& node) const {
  const Parameters parameters(node, axis, block_size);
  const DType division = division_dtype(node.input(kScale).dtype());
  const DType codes = node.output_dtype();
  const std::optional<IntegerRange> range = is_integer(codes) ? std::optional(range_of(codes)) : std::nullopt;
  std::vector<double> values = node.input(0).to_doubles();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    // A scale of zero gives an infinity or NaN, which saturate.
    const double steps =
        rounded_to(division, rounded_to(division, values[i]) / rounded_to(division, parameters.scale(i)));
    const double zero_point = parameters.zero_point(i);
    if (range) {
      values[i] = static_cast<double>(round_and_saturate(steps, static_cast<int64_t>(zero_point), *range));
    } else {
      values[i] = saturate ? saturate_float8(steps + zero_point, codes) : steps + zero_point;
    }
  }
  node.set_doubles(values);
}

void Quantize::write(NodeWriter& node) const {
  const DType codes = node.has(kZeroPoint) ? input_dtype(node, kZeroPoint) : code_dtype(output_dtype);
  // Opsets 19 to 22 want one type for x and the scale. Those before take int32 with a float32 scale.
  const bool old_pair = node.opset < 19 && input_dtype(node, 0) == DType::kInt32;
  if (input_dtype(node, 0) != input_dtype(node, kScale) && !old_pair) node.require_opset(23);

  // Before opset 21, only a zero point can give the type of the codes.
  const Type& scale = node.inputs[kScale].operand->type();
  if (node.opset < 21 && !node.has(kZeroPoint) && codes != DType::kUint8 && scale.is_static()) {
    node.inputs.resize(kZeroPoint + 1);
    node.inputs[kZeroPoint].constant = Tensor::zeros(codes, extents_of(*scale.shape));
  }
  if (node.has(kZeroPoint) || codes == DType::kUint8) node.remove("output_dtype");
  node.attribute_needs("output_dtype", 21);
  if (precision == Quantize{}.division_dtype(input_dtype(node, kScale))) node.remove("precision");
  node.attribute_needs("precision", 23);
  if (!is_float(codes)) node.remove("saturate");
  write_parameters(node, codes);
}

bool Quantize::relayout(Relayout& layout) { return relayout_axis(layout, axis, block_size); }

void Dequantize::fields(Fields& field) {
  field("axis", axis);
  field("block_size", block_size);
  field("output_dtype", output_dtype);
}

Traits Dequantize::traits() { return boundary_traits(); }

void Dequantize::infer(Inference& node) const {
  if (!is_code(node.dtype(0)) && node.dtype(0) != DType::kInt32) {
    fail("the codes must be integers of up to 16 bits, int32, or floats of 4 or 8 bits, but are {}",
         name_of(node.dtype(0)));
  }
  node.expect_float(kScale);
  if (node.has(kZeroPoint)) node.expect_dtype(kZeroPoint, node.dtype(0));
  const DType result = output_dtype == DType::kUnknown ? node.dtype(kScale) : output_dtype;
  if (!is_computable(result)) {
    fail("'output_dtype' must be a float type of 16 bits or more, but is {}", name_of(result));
  }
  node.set_dtype(result);
  infer_shape(node, axis, block_size);
}

void Dequantize::eval(Evaluation& node) const {
  const Parameters parameters(node, axis, block_size);
  std::vector<double> values = node.input(0).to_doubles();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<float>(values[i] - parameters.zero_point(i)) * parameters.scale(i);
  }
  node.set_doubles(values);
}

void Dequantize::write(NodeWriter& node) const {
  if (output_dtype == input_dtype(node, kScale)) node.remove("output_dtype");
  node.attribute_needs("output_dtype", 23);
  write_parameters(node, input_dtype(node, 0));
}

bool Dequantize::relayout(Relayout& layout) { return relayout_axis(layout, axis, block_size); }

}  // namespace edgewise::ops
