#pragma once

#include "ops/op.hpp"

// The layer normalisations that ONNX Runtime's optimisers write. "Simplified" means that no mean is subtracted.

namespace edgewise::ops {

/// It stands in ONNX's own domain, which has no such operator. Inputs: x, scale. Outputs: y, inverse deviation?.
struct SimplifiedLayerNorm {
  int64_t axis = -1;
  float epsilon = 1e-5F;

  static std::string_view name() { return "SimplifiedLayerNormalization"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {2, 2}, .outputs = {1, 2}}; }
  void infer(Inference& node) const;
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Normalises a sum. Inputs: x, skip, gamma, beta? (unless simplified), bias?.
/// Outputs: y, mean?, inverse deviation?, the sum?.
struct SkipLayerNorm {
  bool simplified = false;
  float epsilon = 1e-12F;

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// BERT's first layer. Inputs: token ids, segment ids?, the embeddings of words, of positions and of segments?, gamma,
/// beta, mask?, position ids?. Outputs: y, the number of ones in each row of the mask?, the sum of the embeddings?.
struct EmbedLayerNorm {
  float epsilon = 1e-12F;
  int64_t mask_index_type = 1;  // only steers ONNX Runtime's own inference

  static std::string_view name() { return "com.microsoft.EmbedLayerNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
