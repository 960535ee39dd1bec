#pragma once

#include "ops/op.hpp"
#include "ops/shape/seed.hpp"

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

/// At inference, its input. In training it zeroes elements at random, and scales up the rest.
/// Inputs: x, ratio?, training_mode?. Outputs: y, mask?.
struct Dropout {
  Seed<int64_t> seed = {};
  bool may_train = false;  // import sets it unless the inputs rule training out

  static std::string_view name() { return "Dropout"; }
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
