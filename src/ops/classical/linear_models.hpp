#pragma once

#include "ops/classical/scores.hpp"

namespace edgewise::ops {

/// Takes [N, F], or one row as [F], and gives float32 [N, targets].
struct LinearRegressor {
  std::vector<float> coefficients = {};  // F for each target
  std::vector<float> intercepts = {};
  PostTransform post_transform = PostTransform::kNone;
  int64_t targets = 1;

  static std::string_view name() { return "ai.onnx.ml.LinearRegressor"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Outputs: the labels and the scores. Two classes may share one score, which then counts against the first.
struct LinearClassifier {
  std::vector<int64_t> labels = {};
  std::vector<float> coefficients = {};
  std::vector<float> intercepts = {};
  int64_t multi_class = 0;  // tells how it was trained, and changes no result
  PostTransform post_transform = PostTransform::kNone;

  static std::string_view name() { return "ai.onnx.ml.LinearClassifier"; }
  void fields(Fields& field);
  static Traits traits() { return {.outputs = {2, 2}}; }
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
