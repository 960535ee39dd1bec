#pragma once

#include "ops/op.hpp"

// One step of gradient descent on any number of tensors. Inputs: the learning rate, the count of earlier steps, all the
// tensors, all their gradients, and then each kind of state for all of them. Outputs: the new tensors, then the states.

namespace edgewise::ops {

/// Its state is the sum of the squared gradients.
struct Adagrad {
  float decay_factor = 0;
  float epsilon = 1e-6F;
  float norm_coefficient = 0;

  static std::string_view name() { return "ai.onnx.preview.training.Adagrad"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {5, kAnyNumber}, .outputs = {1, kAnyNumber}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Its states are the running means of the gradient and of its square.
struct Adam {
  float alpha = 0.9F;
  float beta = 0.999F;
  float epsilon = 1e-6F;
  float norm_coefficient = 0;
  float norm_coefficient_post = 0;

  static std::string_view name() { return "ai.onnx.preview.training.Adam"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {6, kAnyNumber}, .outputs = {1, kAnyNumber}}; }
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Its state is the velocity.
struct Momentum {
  enum class Mode { kStandard, kNesterov };

  float alpha = 0;
  float beta = 0;
  Mode mode = Mode::kStandard;
  float norm_coefficient = 0;

  static std::string_view name() { return "ai.onnx.preview.training.Momentum"; }
  void fields(Fields& field);
  static Traits traits() { return {.inputs = {5, kAnyNumber}, .outputs = {1, kAnyNumber}}; }
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
