#pragma once

#include <optional>
#include <vector>

#include "ir/graph.hpp"
#include "ops/nn/window.hpp"

// What a device can compute in its accumulators, between the codes that it loads and those that it stores. Calibration,
// the rounding of weights and lowering all see a value this way, and so agree on the ratio of its scales.

namespace edgewise {

struct SumTerm {
  Value* input;
  const Node* layer;  // a Conv, Gemm or MatMul that reads the input, or null where it is added as it is

  /// Where the term is also added up over these windows. Its layer then has one weight for each channel.
  std::optional<ops::Window> pool;
  std::vector<double> factors;  // by channel
};

/// `clamp(offsets + Σ factors × term, lows, highs)`. The offsets hold the biases of the layers.
struct WeightedSum {
  size_t axis = 0;  // of the channels
  std::vector<SumTerm> terms;
  std::vector<double> offsets;
  std::vector<double> lows;
  std::vector<double> highs;
};

/// Follows a value of known shape back through arithmetic with constants, clamps, additions and averages, to layers
/// that read coded values or to those values themselves. Nothing if anything else lies on the way, or has other
/// readers.
std::optional<WeightedSum> sum_behind(Value& value, FunctionRef<bool(const Value&)> is_coded);

/// A layer's products alone, without its bias. Its shapes are known.
WeightedSum products_of(const Node& layer);

/// A Conv with one weight for each channel.
bool is_channel_scale(const Node& node);

/// The windows of an AveragePool or GlobalAveragePool on an image of known shape, if all have the same divisor.
std::optional<ops::Window> averaged_window(const Node& node);

/// Whether such windows reach into the padding.
bool reads_padding(const ops::Window& window);

}  // namespace edgewise
