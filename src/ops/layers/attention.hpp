#pragma once

#include "ops/layers/layer.hpp"

namespace edgewise::ops {

/// `softmax(queries x keys * score_scale + mask) x values` in float32, with the end of a MatMulLayer. The queries are
/// kData, and the values kWeights. The mask is optional, and broadcasts to the scores.
struct AttentionLayer {
  static constexpr size_t kKeys = kLayerInputCount;
  static constexpr size_t kMask = kKeys + 1;

  // How each operand is transposed first.
  Permutation query_axes = {};
  Permutation key_axes = {};
  Permutation value_axes = {};
  float score_scale = 1;
  bool zeroes_nan = false;  // among the results of the softmax, as PyTorch does for a row that is masked whole
  Fused fused = {};

  static std::string_view name() { return "AttentionLayer"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
};

}  // namespace edgewise::ops
