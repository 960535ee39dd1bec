#pragma once

#include <optional>
#include <vector>

#include "ir/patch.hpp"
#include "quant/scheme.hpp"

// Reading and writing QuantizeLinear and DequantizeLinear nodes.

namespace edgewise {

/// The grid of a QuantizeLinear or DequantizeLinear node between float32 and 8 bits, with one constant, positive scale.
std::optional<Grid> grid_of(const Node* node);

/// A float value that is really codes.
struct Coded {
  Value* codes;
  Grid grid;
};

/// For the result of a DequantizeLinear with a grid.
std::optional<Coded> as_coded(const Value* value);

/// The grid that a value lies on, also when it has been rectified, moved about, or joined with its like, since it was
/// dequantized.
std::optional<Grid> inherited_grid(const Value* value);

/// The content of a constant, or of a QuantizeLinear or DequantizeLinear of constants.
std::optional<Tensor> constant_content(const Value* value);

Value* add_quantize(Patch& patch, Value* value, const Grid& grid);
Value* add_dequantize(Patch& patch, Value* codes, const Grid& grid);

/// Lets the codes of each QuantizeLinear with a grid mean what its input means.
void note_meanings_of_codes(Graph& graph);

/// Whether a node gives the same result on codes as on the numbers that they stand for.
bool is_transparent(const Node& node);

/// The inputs whose elements a transparent node passes on.
std::span<Value* const> data_inputs(const Node& node);

/// The axis of a weighted node's input 1 that counts output channels. Nothing where there is no such axis.
std::optional<size_t> output_channel_axis(const Node& node);

/// How many products make one sum of a weighted node. It may be open.
Dim products_per_sum(const Node& node);

/// Weights of 8 bits, or stored ones of fewer, with one scale and zero point, or one of each for every output channel.
struct CodedWeights {
  Value* codes;
  std::vector<float> scales;
  std::optional<Tensor> zero_points;  // absent when they are all zero
};

/// The weights of a weighted node, if they come from a DequantizeLinear that an integer layer can absorb.
std::optional<CodedWeights> coded_weights(const Node& node);

}  // namespace edgewise
