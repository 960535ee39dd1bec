// Conv and ConvTranspose. Both take a block of windows at a time, which turns their sums into one matrix product.

#include "ops/nn/conv.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

constexpr Traits kConvTraits = {.inputs = {2, 3}, .quant_role = QuantRole::kWeighted};

/// Few enough for their patches to stay in the cache, and enough for a long inner loop.
int64_t windows_per_block(int64_t patch_size) { return std::max<int64_t>(64, 32768 / patch_size); }

/// A matrix with a row for each channel and tap, and a column for each window.
std::vector<double> gather_patches(const double* image, int64_t channels, int64_t channel_size,
                                   std::span<const int64_t> offsets) {
  std::vector<double> patches(channels * offsets.size());
  double* next = patches.data();
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (const int64_t offset : offsets) {
      *next++ = offset < 0 ? 0 : image[channel * channel_size + offset];
    }
  }
  return patches;
}

/// The reverse: adds each element of the patches to the position that it stands for.
void scatter_patches(std::span<const double> patches, double* image, int64_t channels, int64_t channel_size,
                     std::span<const int64_t> offsets) {
  const double* next = patches.data();
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (const int64_t offset : offsets) {
      if (offset >= 0) image[channel * channel_size + offset] += *next;
      ++next;
    }
  }
}

void copy_rows(const double* from, int64_t from_stride, double* to, int64_t to_stride, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row) {
    std::copy_n(from + row * from_stride, length, to + row * to_stride);
  }
}

/// What both directions demand. In both, axis 0 of the weights runs over all groups.
void check_operands(const Shape& x, const Shape& weights, const Window& window, int64_t group) {
  if (x.size() < 3 || weights.size() != x.size()) {
    fail("the input {} and the weights {} must have the same number of axes, at least 3", format_shape(x),
         format_shape(weights));
  }
  if (window.ceil_mode) fail("a convolution has no attribute 'ceil_mode'");
  if (group < 1) fail("'group' must be positive, but is {}", group);
  if (weights[0].is_static() && weights[0].value() % group != 0) {
    fail("the weights {} cannot be split into {} groups", format_shape(weights), group);
  }
}

void check_dtypes(const Inference& node) {
  node.expect_float(0);
  node.expect_dtype(1, node.dtype(0));
  if (node.has(2)) node.expect_dtype(2, node.dtype(0));
}

void check_bias(const Inference& node, const Dim& channels) {
  if (!node.has(2)) return;
  node.expect_rank(2, 1, 1);
  Inference::expect_equal(node.shape(2)[0], channels, "the length of the bias and the output channels");
}

/// While the rank of x is unknown, that of the weights stands in, so that they and the attributes are still checked.
Shape assumed_input(const Inference& node) {
  return node.input(0).type.shape ? node.shape(0) : unknown_shape(node.rank(1));
}

/// The spatial sizes of a result while the kernel is open.
Shape open_sizes(const Window& window, size_t axes) {
  window.validate(Extents(axes, 1));
  return unknown_shape(axes);
}

Shape with_batch_and_channels(const Dim& batch, const Dim& channels, Shape sizes) {
  sizes.insert(sizes.begin(), {batch, channels});
  return sizes;
}

void add_bias_and_finish(const Evaluation& node, std::vector<double> sums) {
  if (node.has(2)) {
    const std::vector<double> bias = node.input(2).to_doubles();
    const int64_t channel_size = count_elements(spatial(node.output_extents()));
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += bias[i / channel_size % bias.size()];
    }
  }
  node.set_doubles(sums);
}

Dim size_of_one_filter(const Inference& node) { return product(std::span(node.shape(1)).subspan(1)); }

/// The size of a transposed convolution's result before its padding is cut off.
Dim uncropped_size(const ConvTranspose& op, size_t axis, const Dim& input, int64_t kernel) {
  const int64_t extra = op.output_padding.empty() ? 0 : op.output_padding[axis];
  return (input - 1) * op.window.stride(axis) + op.window.reach(axis, kernel) + extra;
}

void check_output_attributes(const ConvTranspose& op, size_t axes) {
  check_window_list("output_padding", op.output_padding, axes, 0);
  // Some exporters put batch and channels in front.
  if (!op.output_shape.empty() && op.output_shape.size() != axes && op.output_shape.size() != axes + 2) {
    fail("'output_shape' must have {} values for this input, but has {}", axes, op.output_shape.size());
  }
}

Shape transposed_sizes(const ConvTranspose& op, std::span<const Dim> input, std::span<const int64_t> kernel) {
  op.window.validate(kernel);
  check_output_attributes(op, input.size());
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    Dim size = uncropped_size(op, axis, input[axis], kernel[axis]) - op.window.declared_pad_begin(axis) -
               op.window.declared_pad_end(axis);
    // SAME only ever crops: a stride beyond the kernel leaves the result shorter, as in ONNX's shape inference.
    if (op.window.pads_to_same()) {
      size = min(input[axis] * op.window.stride(axis), uncropped_size(op, axis, input[axis], kernel[axis]));
    }
    if (!op.output_shape.empty()) size = std::span(op.output_shape).last(input.size())[axis];
    if (size.is_static() && size.value() < 1) {
      fail("spatial axis {} of the result would have size {}", axis, size.value());
    }
    sizes.push_back(size);
  }
  return sizes;
}

std::vector<double> convolve_transposed(const ConvTranspose& op, const Tensor& x, const Tensor& weights,
                                        const Extents& y_extents) {
  std::vector<double> y(count_elements(y_extents));
  if (y.empty() || x.count() == 0) return y;

  const std::vector<WindowAxis> axes = op.resolve(spatial(x.extents()), spatial(weights.extents()));
  const int64_t x_channels = x.extents()[1] / op.group;
  const int64_t y_channels = y_extents[1] / op.group;
  const int64_t x_size = count_elements(spatial(x.extents()));
  const int64_t y_size = count_elements(spatial(y_extents));
  const int64_t patch_size = weights.count() / weights.extents()[0];
  const std::vector<double> values = x.to_doubles();
  const std::vector<double> filters =
      transposed(weights.reshaped({op.group, x_channels, patch_size}), {0, 2, 1}).to_doubles();

  for (int64_t first = 0; first < x_size; first += windows_per_block(patch_size)) {
    const int64_t count = std::min(windows_per_block(patch_size), x_size - first);
    const std::vector<int64_t> offsets = tap_offsets(axes, first, count);
    std::vector<double> block(x_channels * count);
    for (int64_t part = 0; part < y_extents[0] * op.group; ++part) {  // one group of one image
      copy_rows(&values[part * x_channels * x_size + first], x_size, block.data(), count, x_channels, count);
      const auto filter = std::span(filters).subspan(part % op.group * patch_size * x_channels);
      const std::vector<double> patches =
          multiply_matrices(filter, {patch_size, x_channels}, block, {x_channels, count});
      scatter_patches(patches, &y[part * y_channels * y_size], y_channels, y_size, offsets);
    }
  }
  return y;
}

}  // namespace

Shape conv_shape(const Shape& x, const Shape& weights, const Window& window, int64_t group) {
  check_operands(x, weights, window, group);
  Inference::expect_equal(x[1], weights[1] * group, "the channels of the input and those that the weights take");
  const std::optional<Extents> kernel = window.kernel_of(weights);
  return with_batch_and_channels(x[0], weights[0],
                                 kernel ? window.output_sizes(spatial(x), *kernel) : open_sizes(window, x.size() - 2));
}

std::vector<double> convolve(std::span<const double> x, const Extents& x_extents, std::span<const double> weights,
                             const Extents& weight_extents, const Window& window, int64_t group) {
  const Extents y_extents = extents_of(conv_shape(shape_of(x_extents), shape_of(weight_extents), window, group));
  std::vector<double> y(count_elements(y_extents));
  if (y.empty() || x.empty()) return y;

  const std::vector<WindowAxis> axes = window.resolve(spatial(x_extents), spatial(weight_extents));
  const int64_t x_channels = x_extents[1] / group;
  const int64_t y_channels = y_extents[1] / group;
  const int64_t x_size = count_elements(spatial(x_extents));
  const int64_t y_size = count_elements(spatial(y_extents));
  const int64_t patch_size = count_elements(weight_extents) / weight_extents[0];

  for (int64_t first = 0; first < y_size; first += windows_per_block(patch_size)) {
    const int64_t count = std::min(windows_per_block(patch_size), y_size - first);
    const std::vector<int64_t> offsets = tap_offsets(axes, first, count);
    for (int64_t part = 0; part < y_extents[0] * group; ++part) {  // one group of one image
      const std::vector<double> patches = gather_patches(&x[part * x_channels * x_size], x_channels, x_size, offsets);
      const auto filter = weights.subspan(part % group * y_channels * patch_size);
      const std::vector<double> block =
          multiply_matrices(filter, {y_channels, patch_size}, patches, {patch_size, count});
      copy_rows(block.data(), count, &y[part * y_channels * y_size + first], y_size, y_channels, count);
    }
  }
  return y;
}

void Conv::fields(Fields& field) {
  window.fields(field);
  field("group", group);
}

Traits Conv::traits() { return kConvTraits; }

void Conv::infer(Inference& node) const {
  check_dtypes(node);
  const Shape shape = conv_shape(assumed_input(node), node.shape(1), window, group);
  if (node.input(0).type.shape) node.set_shape(shape);
  check_bias(node, node.shape(1)[0]);
}

void Conv::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Tensor& weights = node.input(1);
  add_bias_and_finish(node,
                      convolve(x.to_doubles(), x.extents(), weights.to_doubles(), weights.extents(), window, group));
}

void Conv::write(NodeWriter& node) const {
  window.write(node);
  bfloat16_needs(node, 22);
}

Dim Conv::macs(const Inference& node) { return product(*node.output().type.shape) * size_of_one_filter(node); }

void ConvTranspose::fields(Fields& field) {
  window.fields(field);
  field("group", group);
  field("output_padding", output_padding);
  field("output_shape", output_shape);
}

Traits ConvTranspose::traits() { return kConvTraits; }

void ConvTranspose::infer(Inference& node) const {
  check_dtypes(node);
  const Shape x = assumed_input(node);
  const Shape& weights = node.shape(1);
  check_operands(x, weights, window, group);
  Inference::expect_equal(x[1], weights[0], "the channels of the input and those that the weights take");
  const std::optional<Extents> kernel = window.kernel_of(weights);
  const Dim channels = weights[1] * group;
  const Shape sizes = kernel ? transposed_sizes(*this, spatial(x), *kernel) : open_sizes(window, x.size() - 2);
  if (node.input(0).type.shape) node.set_shape(with_batch_and_channels(x[0], channels, sizes));
  check_bias(node, channels);
}

void ConvTranspose::eval(Evaluation& node) const {
  add_bias_and_finish(node, convolve_transposed(*this, node.input(0), node.input(1), node.output_extents()));
}

void ConvTranspose::write(NodeWriter& node) const {
  window.write(node);
  bfloat16_needs(node, 22);
}

Dim ConvTranspose::macs(const Inference& node) { return product(node.shape(0)) * size_of_one_filter(node); }

std::vector<WindowAxis> ConvTranspose::resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const {
  const Extents result = extents_of(transposed_sizes(*this, shape_of(input), kernel));
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < input.size(); ++i) {
    WindowAxis axis = {result[i],
                       input[i],
                       kernel[i],
                       window.stride(i),
                       window.dilation(i),
                       window.declared_pad_begin(i),
                       window.declared_pad_end(i)};
    if (window.pads_to_same() || !output_shape.empty()) {
      const int64_t padding = max(uncropped_size(*this, i, input[i], kernel[i]) - result[i], 0).value();
      axis.pad_begin = window.auto_pad == Window::AutoPad::kSameUpper ? padding / 2 : padding - padding / 2;
      axis.pad_end = padding - axis.pad_begin;
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace edgewise::ops
