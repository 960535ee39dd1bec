#include "ops/movement/depth_to_space.hpp"

#include <array>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/relayout.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {
namespace {

constexpr std::array<std::string_view, 2> kModeNames = {"DCR", "CRD"};

/// Where each axis of an image lies.
struct ImageAxes {
  size_t channels;
  size_t height;
  size_t width;
};

ImageAxes image_axes(bool channels_last) { return channels_last ? ImageAxes{3, 1, 2} : ImageAxes{1, 2, 3}; }

Shape checked_image_shape(const Inference& node, int64_t blocksize) {
  if (blocksize < 1) fail("blocksize must be at least 1, but is {}", blocksize);
  node.set_shape(unknown_shape(4));  // stands if the input's rank is unknown
  node.expect_rank(0, 4, 4);
  return node.shape(0);
}

Dim divide_evenly(const Dim& size, int64_t divisor, std::string_view what) {
  if (size.is_static() && size.value() % divisor != 0) {
    fail("the {} must be a multiple of {}, but is {}", what, divisor, size.value());
  }
  return floor_div(size, divisor);
}

StridedView reordered(const StridedView& view, const Permutation& order) {
  return {permute(view.extents, order), permute(view.strides, order)};
}

void write_blocks(NodeWriter& node, int64_t blocksize) {
  bfloat16_needs(node);
  node.set("blocksize", blocksize);
  node.attribute_needs("channels_last", NodeWriter::kNoOpset);
}

bool move_channels_last(Relayout& layout, bool& channels_last) {
  if (channels_last || layout.permutation != channels_to_last(4)) return false;
  channels_last = true;
  layout.transpose_input(0);
  return true;
}

/// The mode CRD as exporters spell it. Only the batch may be open.
Operand* shuffle_by_transpose(Builder& builder, Operand* image, int64_t block) {
  const Shape& shape = *image->shape();
  const int64_t batch = shape[0].is_static() ? shape[0].value() : 0;
  const int64_t channels = shape[1].value() / (block * block);
  const int64_t height = shape[2].value();
  const int64_t width = shape[3].value();
  const Tensor split = Tensor::list<int64_t>({batch, channels, block, block, height, width});
  const Tensor merged = Tensor::list<int64_t>({batch, channels, height * block, width * block});

  Operand* blocks = builder.build(Reshape{}, {image, builder.constant(split)});
  Operand* interleaved = builder.build(Transpose{{0, 1, 4, 2, 5, 3}}, {blocks});
  return builder.build(Reshape{}, {interleaved, builder.constant(merged)});
}

/// The mode CRD for any height and width: put the channels in the order that DCR expects.
Operand* shuffle_by_gather(Builder& builder, Operand* image, int64_t block) {
  const int64_t depth = (*image->shape())[1].value();
  const int64_t channels = depth / (block * block);
  TensorDraft order(DType::kInt64, {depth});
  for (int64_t i = 0; i < depth; ++i) {
    order.values<int64_t>()[i] = i % channels * block * block + i / channels;
  }
  Operand* sorted = builder.build(Gather{1}, {image, builder.constant(order.finish())});
  return builder.build(DepthToSpace{block}, {sorted});
}

}  // namespace

void DepthToSpace::fields(Fields& field) {
  field("blocksize", blocksize);
  field("mode", mode, kModeNames);
  field("channels_last", channels_last);
}

Traits DepthToSpace::traits() { return {.moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void DepthToSpace::infer(Inference& node) const {
  Shape shape = checked_image_shape(node, blocksize);
  const ImageAxes axes = image_axes(channels_last);
  const int64_t block_area = checked_multiply(blocksize, blocksize);
  shape[axes.channels] = divide_evenly(shape[axes.channels], block_area, "number of channels");
  shape[axes.height] = shape[axes.height] * blocksize;
  shape[axes.width] = shape[axes.width] * blocksize;
  node.set_shape(shape);
}

StridedView DepthToSpace::view(const Extents& extents) const {
  const ImageAxes axes = image_axes(channels_last);
  const Extents strides = strides_of(extents);
  const int64_t channels = extents[axes.channels] / (blocksize * blocksize);
  // How far apart neighbours lie in the input: along a block's row, along its column, and in the output's channels.
  const int64_t column_stride = mode == Mode::kDcr ? channels * strides[axes.channels] : strides[axes.channels];
  const int64_t row_stride = checked_multiply(column_stride, blocksize);
  const int64_t channel_stride = mode == Mode::kDcr ? strides[axes.channels] : checked_multiply(row_stride, blocksize);

  const StridedView planar = {
      {extents[0], channels, extents[axes.height], blocksize, extents[axes.width], blocksize},
      {strides[0], channel_stride, strides[axes.height], row_stride, strides[axes.width], column_stride}};
  return channels_last ? reordered(planar, {0, 2, 3, 4, 5, 1}) : planar;
}

void DepthToSpace::eval(Evaluation& node) const {
  node.set_output(materialize(node.input(0), view(node.input(0).extents())).reshaped(node.output_extents()));
}

void DepthToSpace::write(NodeWriter& node) const {
  write_blocks(node, blocksize);
  node.attribute_needs("mode", 11);
}

std::vector<Operand*> DepthToSpace::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* shape = inputs[0]->shape();
  if (mode != Mode::kCrd || channels_last || shape == nullptr || !(*shape)[1].is_static()) return {};
  // Reshape would take an empty axis for one to copy.
  const Dim image_size = product(std::span(*shape).subspan(1));
  const bool is_fixed = image_size.is_static() && image_size != 0;
  if (is_fixed) return {shuffle_by_transpose(builder, inputs[0], blocksize)};
  if ((*shape)[1].value() > kLargestStatedCount) return {};
  return {shuffle_by_gather(builder, inputs[0], blocksize)};
}

bool DepthToSpace::relayout(Relayout& layout) { return move_channels_last(layout, channels_last); }

void SpaceToDepth::fields(Fields& field) {
  field("blocksize", blocksize);
  field("channels_last", channels_last);
}

Traits SpaceToDepth::traits() { return {.moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void SpaceToDepth::infer(Inference& node) const {
  Shape shape = checked_image_shape(node, blocksize);
  const ImageAxes axes = image_axes(channels_last);
  shape[axes.channels] = shape[axes.channels] * checked_multiply(blocksize, blocksize);
  shape[axes.height] = divide_evenly(shape[axes.height], blocksize, "height");
  shape[axes.width] = divide_evenly(shape[axes.width], blocksize, "width");
  node.set_shape(shape);
}

StridedView SpaceToDepth::view(const Extents& extents) const {
  const ImageAxes axes = image_axes(channels_last);
  const Extents strides = strides_of(extents);
  const int64_t row_stride = strides[axes.height];
  const int64_t column_stride = strides[axes.width];
  const int64_t height = extents[axes.height] / blocksize;
  const int64_t width = extents[axes.width] / blocksize;

  const StridedView planar = {{extents[0], blocksize, blocksize, extents[axes.channels], height, width},
                              {strides[0], row_stride, column_stride, strides[axes.channels],
                               checked_multiply(row_stride, blocksize), checked_multiply(column_stride, blocksize)}};
  return channels_last ? reordered(planar, {0, 4, 5, 1, 2, 3}) : planar;
}

void SpaceToDepth::eval(Evaluation& node) const {
  node.set_output(materialize(node.input(0), view(node.input(0).extents())).reshaped(node.output_extents()));
}

void SpaceToDepth::write(NodeWriter& node) const { write_blocks(node, blocksize); }

bool SpaceToDepth::relayout(Relayout& layout) { return move_channels_last(layout, channels_last); }

}  // namespace edgewise::ops
