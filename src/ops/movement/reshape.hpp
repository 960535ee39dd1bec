#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: x, shape, in which 0 copies the size of that axis and -1 takes what is left.
struct Reshape {
  bool allowzero = false;

  static std::string_view name() { return "Reshape"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// To two axes, split at `axis`.
struct Flatten {
  int64_t axis = 1;

  static std::string_view name() { return "Flatten"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// Inputs: x, axes?.
struct Squeeze {
  static std::string_view name() { return "Squeeze"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// Inputs: x, axes.
struct Unsqueeze {
  static std::string_view name() { return "Unsqueeze"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
