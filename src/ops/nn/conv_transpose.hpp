#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x [N, C, ...], weights [C, M / group, ...], bias? [M].
struct ConvTranspose {
  Window window = {};
  int64_t group = 1;
  Extents output_padding = {};
  Extents output_shape = {};

  static std::string_view name() { return "ConvTranspose"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  static Dim macs(const Inference& node);

  /// The windows of the convolution that this one transposes: their `input` is our result, and their `output` our x.
  /// Takes spatial sizes that `infer` has accepted.
  std::vector<WindowAxis> resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const;
};

}  // namespace edgewise::ops
