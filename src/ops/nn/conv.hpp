#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x [N, C, ...], weights [M, C / group, ...], bias? [M].
struct Conv {
  Window window = {};
  int64_t group = 1;

  static std::string_view name() { return "Conv"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  static Dim macs(const Inference& node);
};

/// The shape of the result, channels first. Fails when the shapes and the attributes do not fit.
Shape conv_shape(const Shape& x, const Shape& weights, const Window& window, int64_t group);

/// Channels first, with zero padding and no bias. Sums of 8-bit products are exact in double.
std::vector<double> convolve(std::span<const double> x, const Extents& x_extents, std::span<const double> weights,
                             const Extents& weight_extents, const Window& window, int64_t group);

}  // namespace edgewise::ops
