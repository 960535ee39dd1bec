#pragma once

#include "ops/op.hpp"
#include "ops/shape/seed.hpp"

namespace edgewise::ops {

/// RandomNormal, RandomUniform, and their forms that take the shape, and perhaps the type, of an input.
struct RandomTensor {
  bool is_normal = false;
  bool is_like_input = false;
  DType dtype = DType::kUnknown;  // that of the input, or else float32
  std::vector<int64_t> shape = {};
  float mean = 0;
  float scale = 1;
  float low = 0;
  float high = 1;
  Seed<float> seed = {};

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// 1 with the probabilities in its input, and otherwise 0.
struct Bernoulli {
  DType dtype = DType::kUnknown;  // that of the input
  Seed<float> seed = {};

  static std::string_view name() { return "Bernoulli"; }
  void fields(Fields& field);
  static Traits traits();
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Draws classes for each row of its input, which holds their logits.
struct Multinomial {
  DType dtype = DType::kInt32;
  int64_t sample_size = 1;
  Seed<float> seed = {};

  static std::string_view name() { return "Multinomial"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
