#include "ops/quantization/linear.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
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

bool is_code(DType dtype) { return is_integer(dtype) && size_of(dtype) <= 2; }

/// One scale serves the whole tensor, whatever its rank and whatever `axis` says.
bool is_per_tensor(const Type& scale) { return scale.shape && product(*scale.shape) == 1; }

void expect_shape(const Shape& shape, const Shape& expected, std::string_view what) {
  if (Type{DType::kFloat32, shape}.is_compatible_with({DType::kFloat32, expected})) return;
  fail("{} must have the shape {}, but has {}", what, format_shape(expected), format_shape(shape));
}

void infer_shape(const Inference& node, int64_t axis, int64_t block_size) {
  if (block_size < 0) fail("'block_size' must not be negative, but is {}", block_size);
  const Shape& x = node.shape(0);
  node.set_shape(x);
  const Shape& scale = node.shape(kScale);
  const bool may_be_per_tensor = !differs(product(scale), 1);
  if (node.has(kZeroPoint) && (!may_be_per_tensor || differs(product(node.shape(kZeroPoint)), 1))) {
    expect_shape(node.shape(kZeroPoint), scale, "the zero point");
  }
  if (may_be_per_tensor) return;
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
        zero_points_(node.has(kZeroPoint) ? node.input(kZeroPoint).to_integers()
                                          : std::vector<int64_t>(scales_.size())),
        block_size_(block_size) {
    if (scales_.size() == 1) return;
    const size_t index = normalize_axis(axis, node.input(0).rank());
    lanes_.emplace(node.input(0).extents(), index, index + 1);
  }

  float scale(int64_t element) const { return scales_[index_of(element)]; }
  int64_t zero_point(int64_t element) const { return zero_points_[index_of(element)]; }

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
  std::vector<int64_t> zero_points_;
  int64_t block_size_;
  std::optional<Lanes> lanes_;  // none for one scale
};

DType input_dtype(const NodeWriter& node, size_t index) { return node.inputs[index].operand->dtype(); }

/// Comes last in `write`, as it may put constants in the place of inputs.
void write_parameters(NodeWriter& node, DType codes) {
  if (is_code(codes) && size_of(codes) == 2) node.require_opset(21);
  if (is_small_float(input_dtype(node, kScale))) node.require_opset(19);
  if (!is_per_tensor(node.inputs[kScale].operand->type())) {
    node.require_opset(13);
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
}

Traits Quantize::traits() { return boundary_traits(); }

void Quantize::infer(Inference& node) const {
  if (node.dtype(0) != DType::kInt32) node.expect_float(0);
  if (node.dtype(kScale) != DType::kInt32) node.expect_float(kScale);
  if (node.has(kZeroPoint) && output_dtype != DType::kUnknown) node.expect_dtype(kZeroPoint, output_dtype);
  const DType codes = node.has(kZeroPoint) ? node.dtype(kZeroPoint) : code_dtype(output_dtype);
  if (!is_code(codes)) fail("the codes must be integers of 8 or 16 bits, but are {}", name_of(codes));
  node.set_dtype(codes);
  infer_shape(node, axis, block_size);
}

void Quantize::eval(Evaluation& node) const {
  const Parameters parameters(node, axis, block_size);
  const IntegerRange range = range_of(node.output_dtype());
  const std::vector<float> x = node.input(0).to_floats();
  std::vector<int64_t> codes(x.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    // A scale of zero gives an infinity or NaN, which saturate.
    const float steps = x[i] / parameters.scale(i);
    codes[i] = round_and_saturate(steps, parameters.zero_point(i), range);
  }
  node.set_integers(codes);
}

void Quantize::read(NodeReader& node) {
  node.take("saturate");  // integer codes always do
  const int64_t precision = as_integer(node.take("precision").value_or(int64_t{0}), "precision");
  if (precision != 0 && precision != static_cast<int64_t>(DType::kFloat32)) {
    fail("'precision' asks for element type {}, but only float32 is supported; remove the attribute", precision);
  }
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
    fail("the codes must be integers of 8 or 16 bits, or int32, but are {}", name_of(node.dtype(0)));
  }
  node.expect_float(kScale);
  if (node.has(kZeroPoint)) node.expect_dtype(kZeroPoint, node.dtype(0));
  const DType result = output_dtype == DType::kUnknown ? node.dtype(kScale) : output_dtype;
  if (!is_float(result)) fail("'output_dtype' must be a float type, but is {}", name_of(result));
  node.set_dtype(result);
  infer_shape(node, axis, block_size);
}

void Dequantize::eval(Evaluation& node) const {
  const Parameters parameters(node, axis, block_size);
  const std::vector<int64_t> codes = node.input(0).to_integers();
  std::vector<double> y(codes.size());
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    y[i] = static_cast<float>(codes[i] - parameters.zero_point(i)) * parameters.scale(i);
  }
  node.set_doubles(y);
}

void Dequantize::write(NodeWriter& node) const {
  if (output_dtype == input_dtype(node, kScale)) node.remove("output_dtype");
  node.attribute_needs("output_dtype", 23);
  write_parameters(node, input_dtype(node, 0));
}

bool Dequantize::relayout(Relayout& layout) { return relayout_axis(layout, axis, block_size); }

}  // namespace edgewise::ops
