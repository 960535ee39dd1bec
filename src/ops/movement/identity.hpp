#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Its input, of any type.
struct Identity {
  static std::string_view name() { return "Identity"; }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

/// At inference, its input. Inputs: x, ratio?, training_mode?. Outputs: y, mask?.
struct Dropout {
  int64_t seed = 0;

  static std::string_view name() { return "Dropout"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
