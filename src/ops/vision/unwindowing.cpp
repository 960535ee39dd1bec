#include "ops/vision/unwindowing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

/// `offsets` says where each element of one channel's columns goes in its image, or is -1.
template <class Number>
std::vector<Number> add_up(const std::vector<Number>& columns, std::span<const int64_t> offsets, const Extents& y) {
  std::vector<Number> images(count_elements(y));
  const int64_t image_size = count_elements(spatial(y));
  const Number* next = columns.data();
  for (int64_t first = 0; first < std::ssize(images); first += image_size) {
    for (const int64_t offset : offsets) {
      if (offset >= 0) images[first + offset] += *next;
      ++next;
    }
  }
  return images;
}

Shape unpooled_shape(const Window& window, const Shape& x) {
  Shape y = x;
  for (size_t axis = 0; axis < window.kernel_shape.size(); ++axis) {
    const int64_t padding = window.declared_pad_begin(axis) + window.declared_pad_end(axis);
    y[2 + axis] = (x[2 + axis] - 1) * window.stride(axis) + window.kernel_shape[axis] - padding;
  }
  return y;
}

}  // namespace

void Col2Im::fields(Fields& field) {
  field("strides", window.strides);
  field("dilations", window.dilations);
  field("pads", window.pads);
}

Traits Col2Im::traits() { return {.inputs = {3, 3}, .since_opset = 18}; }

void Col2Im::infer(Inference& node) const {
  const std::optional<Shape> image = list_sizes(node, 1);
  const std::optional<Shape> kernel = list_sizes(node, 2);
  node.expect_rank(0, 3, 3);
  if (!image) return;
  const Shape& x = node.shape(0);
  Shape y = {x[0], Dim::unknown()};
  y.insert(y.end(), image->begin(), image->end());
  if (kernel && kernel->size() != image->size()) {
    fail("the image has {} sizes, but the block has {}", image->size(), kernel->size());
  }
  if (kernel && is_static(*kernel)) {
    const Dim windows = product(window.output_sizes(*image, extents_of(*kernel)));
    Inference::expect_equal(x[2], windows, "the number of columns and of the blocks that fit the image");
    y[1] = floor_div(x[1], product(*kernel));
    if (x[1].is_static() && y[1] * product(*kernel) != x[1]) {
      fail("{} rows are no whole number of blocks of {}", x[1].value(), format_shape(*kernel));
    }
  }
  node.set_shape(std::move(y));
}

void Col2Im::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents y = node.output_extents();
  if (x.count() == 0 || count_elements(y) == 0) return node.set_output(Tensor::zeros(x.dtype(), y));
  const std::vector<int64_t> offsets =
      tap_offsets(window.resolve(spatial(y), node.input(2).to_integers()), 0, x.extents()[2]);
  if (is_float(x.dtype())) return node.set_doubles(add_up(x.to_doubles(), offsets, y));
  // As unsigned ones, which wrap where signed ones would be undefined.
  const std::vector<int64_t> integers = x.to_integers();
  const std::vector<uint64_t> sums = add_up(std::vector<uint64_t>(integers.begin(), integers.end()), offsets, y);
  node.set_integers(std::vector<int64_t>(sums.begin(), sums.end()));
}

// Each channel is an image of its own, whose rows a ConvTranspose with the weights 0 and 1 moves to their taps.
std::vector<Operand*> Col2Im::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr int64_t kMostTaps = 1024;
  const std::optional<Extents> image = inputs[1]->fact().integers();
  const std::optional<Extents> kernel = inputs[2]->fact().integers();
  if (!image || !kernel || !is_float(inputs[0]->dtype()) || count_elements(*kernel) > kMostTaps) return {};
  const int64_t taps = count_elements(*kernel);
  ConvTranspose scatter = {window};
  Extents columns = {-1, taps};
  Extents filters = {taps, 1};
  for (const WindowAxis& axis : window.resolve(*image, *kernel)) {
    const int64_t room = axis.input + axis.pad_begin + axis.pad_end - (axis.kernel - 1) * axis.dilation - 1;
    scatter.output_padding.push_back(room % axis.stride);
    columns.push_back(axis.output);
    filters.push_back(axis.kernel);
  }
  std::vector<double> identity(taps * taps);
  for (int64_t tap = 0; tap < taps; ++tap) {
    identity[tap * taps + tap] = 1;
  }
  const Term x(builder, inputs[0]);
  Operand* weights = builder.constant(Tensor::from_doubles(x->dtype(), filters, identity));
  const Term shape = concat({x.size(0), x.size(1) / taps, x.list(*image)}, 0);
  return {x.reshape(columns).apply(scatter, {weights}).reshape(shape)};
}

void MaxUnpool::fields(Fields& field) {
  field("kernel_shape", window.kernel_shape);
  field("strides", window.strides);
  field("pads", window.pads);
}

Traits MaxUnpool::traits() { return {.inputs = {2, 3}, .since_opset = 9}; }

void MaxUnpool::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_dtype(1, DType::kInt64);
  window.validate(window.kernel_shape);
  node.expect_rank(0, 3, kAnyNumber);
  const Shape& x = node.shape(0);
  if (x.size() - 2 != window.kernel_shape.size()) {
    fail("the input has {} spatial axes, but 'kernel_shape' has {}", x.size() - 2, window.kernel_shape.size());
  }
  if (!node.input(1).type.is_compatible_with({DType::kInt64, x})) {
    fail("the indices must have the shape {}, not {}", format_shape(x), format_shape(node.shape(1)));
  }
  const Shape y = node.has(2) ? list_sizes(node, 2).value_or(unknown_shape(x.size())) : unpooled_shape(window, x);
  if (y.size() != x.size()) fail("the output shape must have {} sizes, but has {}", x.size(), y.size());
  node.set_shape(y);
}

void MaxUnpool::eval(Evaluation& node) {
  const Tensor& x = node.input(0);
  const std::span<const int64_t> indices = node.input(1).values<int64_t>();
  const int64_t count = count_elements(node.output_extents());
  const size_t size = size_of(x.dtype());
  TensorDraft y(x.dtype(), node.output_extents());
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= count) {
      fail("the index {} is outside a result of {} elements", indices[i], count);
    }
    std::copy_n(&x.bytes()[i * size], size, &y.bytes()[indices[i] * size]);
  }
  node.set_output(y.finish());
}

void MaxUnpool::write(NodeWriter& node) { bfloat16_needs(node, 22); }

}  // namespace edgewise::ops
