#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// In inference mode. Inputs: x, scale, bias, mean, variance.
struct BatchNorm {
  float epsilon = 1e-5F;

  static std::string_view name() { return "BatchNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  static void write(NodeWriter& node);
};

/// Over the axes from `axis` on. Inputs: x, scale, bias?. Outputs: y, mean?, inverse deviation?.
struct LayerNorm {
  int64_t axis = -1;
  float epsilon = 1e-5F;

  static std::string_view name() { return "LayerNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);

  /// Gives y alone.
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Over the spatial axes of each channel. Inputs: x, scale, bias.
struct InstanceNorm {
  float epsilon = 1e-5F;

  static std::string_view name() { return "InstanceNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
};

/// Over `size` neighbouring channels.
struct LocalResponseNorm {
  int64_t size = 0;  // required
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;

  static std::string_view name() { return "LRN"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
