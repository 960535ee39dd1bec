#pragma once

#include "ops/op.hpp"

// The steps that prepare features for a classical model. Features lie along the last axis, and a list of parameters has
// one entry for each, or one for all.

namespace edgewise::ops {

/// Inputs: x, and the features to keep. A vector counts as one row.
struct ArrayFeatureExtractor {
  static std::string_view name() { return "ai.onnx.ml.ArrayFeatureExtractor"; }
  static Traits traits() { return {.inputs = {2, 2}}; }
  static void read(NodeReader& node);
  static std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs);
};

/// 1 above the threshold, and otherwise 0.
struct Binarizer {
  float threshold = 0;

  static std::string_view name() { return "ai.onnx.ml.Binarizer"; }
  void fields(Fields& field) { field("threshold", threshold); }
  static Traits traits() { return {.elementwise = true}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Replaces the value that marks a feature as missing, which may be NaN.
struct Imputer {
  std::vector<float> imputed_value_floats = {};
  std::vector<int64_t> imputed_value_int64s = {};
  float replaced_value_float = 0;
  int64_t replaced_value_int64 = 0;

  static std::string_view name() { return "ai.onnx.ml.Imputer"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Divides each row by its norm, unless that is zero. MAX is the largest value, not the largest magnitude.
struct Normalizer {
  enum class Norm { kMax, kL1, kL2 };

  Norm norm = Norm::kMax;

  static std::string_view name() { return "ai.onnx.ml.Normalizer"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// (x - offset) * scale, as float32.
struct Scaler {
  std::vector<float> offset = {};
  std::vector<float> scale = {};

  static std::string_view name() { return "ai.onnx.ml.Scaler"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
