#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, scale, bias, mean, variance.
///
/// In training mode it takes the statistics of x instead, and always has further outputs: the running mean and
/// variance, and before opset 14 perhaps those of x. So a node with one output is a map with fixed parameters.
struct BatchNorm {
  float epsilon = 1e-5F;
  float momentum = 0.9F;
  bool training_mode = false;

  static std::string_view name() { return "BatchNormalization"; }
  void fields(Fields& field);
  Traits traits() const;
  static void infer(Inference& node);
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Over the axes from `axis` on. Inputs: x, scale, bias?. Outputs: y, mean?, inverse deviation?.
struct LayerNorm {
  int64_t axis = -1;
  float epsilon = 1e-5F;
  DType stash_type = DType::kFloat32;  // of the further outputs; the arithmetic is at least as precise

  static std::string_view name() { return "LayerNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Over the spatial axes of each channel. Inputs: x, scale, bias.
struct InstanceNorm {
  float epsilon = 1e-5F;

  static std::string_view name() { return "InstanceNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  static void infer(Inference& node);
  static void write(NodeWriter& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Over the spatial axes of each group of channels. Inputs: x, scale, bias.
struct GroupNorm {
  int64_t num_groups = 0;  // required
  float epsilon = 1e-5F;
  bool per_group = false;  // scale and bias have a number for each group, as in opset 18, and not for each channel

  static std::string_view name() { return "GroupNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Over `axes`, without parameters.
struct MeanVarianceNorm {
  std::vector<int64_t> axes = {0, 2, 3};

  static std::string_view name() { return "MeanVarianceNormalization"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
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
  int64_t work(const Inference& node) const;
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
