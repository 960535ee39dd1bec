#pragma once

#include "ops/op.hpp"

// The two forms of attention that ONNX Runtime's optimisers write.

namespace edgewise::ops {

/// The attributes that both have.
struct AttentionSettings {
  int64_t num_heads = 0;  // required
  bool unidirectional = false;
  float mask_filter_value = -10000;
  float scale = 0;  // 0 lets it follow from the head size

  void fields(Fields& field);
};

/// Self-attention with its projections. Inputs: x, the weights of query, key and value side by side, their bias?,
/// mask?, past (refused), a bias for the scores?.
struct ProjectedAttention {
  AttentionSettings settings = {};
  std::vector<int64_t> qkv_hidden_sizes = {};

  static std::string_view name() { return "com.microsoft.Attention"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {2, 6}}; }
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Inputs: query, key, value, the bias of all three?, mask?, a bias for the scores?, past key?, past value?.
/// Outputs: y, present key?, present value?.
struct MultiHeadAttention {
  AttentionSettings settings = {};

  static std::string_view name() { return "com.microsoft.MultiHeadAttention"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {3, 8}, .outputs = {1, 3}}; }
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
