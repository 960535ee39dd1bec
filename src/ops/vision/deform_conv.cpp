#include "ops/vision/deform_conv.hpp"

#include "base/error.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/shape/stated_count.hpp"
#include "ops/vision/grids.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kX, kWeights, kOffsets, kBias, kMask, kInputCount };

/// Of an input that has `channels` numbers for each window.
void expect_per_window(const Inference& node, size_t index, const Dim& channels, std::string_view what) {
  Shape expected = *node.output().type.shape;
  expected[1] = channels;
  if (!node.input(index).type.is_compatible_with({node.dtype(index), expected})) {
    fail("{} must have the shape {}, not {}", what, format_shape(expected), format_shape(node.shape(index)));
  }
}

/// Where each tap of the first window lies along one axis.
std::vector<double> tap_positions(const Window& window, const Extents& kernel, size_t axis) {
  std::vector<double> positions;
  Extents tap(kernel.size(), 0);
  do {
    positions.push_back(static_cast<double>(tap[axis] * window.dilation(axis) - window.declared_pad_begin(axis)));
  } while (next_index(tap, kernel));
  return positions;
}

/// The grid [N * offset_group, taps, ..., spatial axes] for offsets [N * offset_group, taps, spatial axes, ...].
Term deformed_grid(Builder& builder, const Window& window, const Extents& kernel, const Term& x, const Term& offsets) {
  const auto axes = std::ssize(kernel);
  const size_t rank = kernel.size() + 2;
  const DType dtype = offsets->dtype();
  std::vector<Term> coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const std::vector<double> positions = tap_positions(window, kernel, axis);
    const Term taps(builder, builder.constant(Tensor::from_doubles(dtype, {std::ssize(positions)}, positions)));
    const Term windows = count_to(builder, offsets.size(3 + axis), dtype) * window.stride(axis);
    const Term starts = along_axis(windows, 2 + axis, rank) + 0.5;
    const Term centres = along_axis(taps, 1, rank) + starts;
    const Term moved = offsets.slice(2, axis, axis + 1).squeeze({2}) + centres;
    const Term half_size = x.size(2 + axis).cast(dtype) / 2;
    coordinates.push_back(((moved - half_size) / half_size).unsqueeze({axes + 2}));
  }
  return concat(coordinates, axes + 2);
}

}  // namespace

void DeformConv::fields(Fields& field) {
  window.fields(field);
  field("group", group);
  field("offset_group", offset_group);
}

Traits DeformConv::traits() { return {.inputs = {3, 5}, .since_opset = 19}; }

void DeformConv::infer(Inference& node) const {
  node.expect_float(kX);
  for (size_t i = kWeights; i < kInputCount; ++i) {
    if (node.has(i)) node.expect_dtype(i, node.dtype(kX));
  }
  if (window.auto_pad != Window::AutoPad::kNotSet) fail("DeformConv has no attribute 'auto_pad'");
  if (offset_group < 1) fail("'offset_group' must be positive, but is {}", offset_group);
  const Shape& x = node.shape(kX);
  const Shape& weights = node.shape(kWeights);
  node.set_shape(conv_shape(x, weights, window, group));
  if (const auto kernel = window.kernel_of(weights)) check_stated_count(count_elements(*kernel), "taps");
  if (x[1].is_static() && x[1].value() % offset_group != 0) {
    fail("{} channels cannot be split into {} groups of offsets", x[1].value(), offset_group);
  }
  const Dim taps = product(spatial(weights)) * offset_group;
  expect_per_window(node, kOffsets, taps * (std::ssize(x) - 2), "the offsets");
  if (node.has(kMask)) expect_per_window(node, kMask, taps, "the mask");
  if (!node.has(kBias)) return;
  node.expect_rank(kBias, 1, 1);
  Inference::expect_equal(node.shape(kBias)[0], weights[0], "the length of the bias and the output channels");
}

void DeformConv::write(NodeWriter& node) const {
  window.write(node);
  bfloat16_needs(node, 22);
}

std::vector<Operand*> DeformConv::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  std::vector<Operand*> all = inputs;
  all.resize(kInputCount, nullptr);
  if (all[kX]->shape() == nullptr || all[kWeights]->shape() == nullptr) return {};
  const std::optional<Extents> kernel = window.kernel_of(*all[kWeights]->shape());
  if (!kernel) return {};
  const int64_t axes = std::ssize(*kernel);
  const int64_t taps = count_elements(*kernel);
  const Term x(builder, all[kX]);
  const Term offsets = widened(builder, all[kOffsets]);
  const auto shaped = [](const Term& value, const std::vector<Term>& sizes) { return value.reshape(concat(sizes, 0)); };

  // Each group of offsets is an image of its own, and the taps lie one below the other.
  const Term images = x.size(0) * offset_group;
  const Term channels = x.size(1) / offset_group;
  const Term windows = offsets.sizes().slice(0, 2, axes + 2);
  std::vector<int64_t> stretch(axes, 1);
  stretch.front() = taps;
  const Term grid =
      deformed_grid(builder, window, *kernel, x, shaped(offsets, {images, x.list({taps, axes}), windows}));
  const Term stacked_grid = shaped(grid, {images, windows * x.list(stretch), x.list({axes})});
  Term patches = shaped(x, {images, channels, x.sizes().slice(0, 2, axes + 2)}).apply(GridSample{}, {stacked_grid});
  if (all[kMask] != nullptr) {
    const Term mask = shaped({builder, all[kMask]}, {images, x.list({1}), windows * x.list(stretch)});
    patches = patches * mask;
  }

  std::vector<int64_t> pointwise(axes + 2, 1);
  pointwise[0] = 0;
  pointwise[1] = -1;
  const Term weights = Term(builder, all[kWeights]).reshape(pointwise);
  const Conv conv = {.window = {.kernel_shape = Extents(axes, 1)}, .group = group};
  return {shaped(patches, {x.size(0), x.size(1) * taps, windows}).apply(conv, {weights, all[kBias]})};
}

}  // namespace edgewise::ops
