#pragma once

#include "devices/vta/image.hpp"
#include "ir/graph.hpp"
#include "ops/nn/window.hpp"

// What the device does between loading codes and storing them.

namespace edgewise::vta {

struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// A tensor in the device's memory, counted in elements.
struct DeviceTensor {
  ImageShape shape;
  int64_t first = 0;
  int64_t group_stride = 0;  // from one B samples to the next

  int64_t plane() const { return shape.height * shape.width; }
};

struct Term {
  DeviceTensor input;
  Tensor weights;  // int8 [outputs, inputs / groups, height, width]
  int64_t groups = 1;
  ops::WindowAxis y = {};
  ops::WindowAxis x = {};
  bool shares_taps = false;  // each filter is one weight, for all taps
  int64_t shift = 0;         // of the total, once this term is in
};

struct Layer {
  std::vector<Term> terms;
  DeviceTensor output;
  bool takes_maximum = false;  // of the taps of its one term, in place of their sum

  // By channel, or empty.
  std::vector<int32_t> bias = {};
  std::vector<int32_t> lows = {};
  std::vector<int32_t> highs = {};

  int64_t planes = 0;  // as in OutputPort
};

/// Of a tensor of known shape, channels last.
ImageShape image_shape_of(const Value& value);

/// Whether the node is the last ShiftLayer of a chain, or a MaxPool of codes that lie channels last.
bool ends_layer(const Node& node);

/// The nodes of its chain, in order.
std::vector<const Node*> chain_of(const Node& last);

/// Its tensors have no place yet.
Layer layer_of(const Node& last);

/// With each image as one long row, where no term looks at a pixel's neighbours. Tiles then need not be whole rows.
Layer flattened(Layer layer);

/// The blocks of a term's input channels that these blocks of outputs read.
Interval input_blocks(const Config& config, const Term& term, Interval outputs);

/// Whether each block of outputs reads only the block of inputs with its own number.
bool is_diagonal(const Config& config, const Term& term);

}  // namespace edgewise::vta
