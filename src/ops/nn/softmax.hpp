#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Softmax and LogSoftmax.
struct Softmax {
  bool log = false;
  int64_t axis = -1;
  bool flatten = false;  // over all axes from `axis` on, as before opset 13. Import clears it where that is one axis

  std::string_view name() const;
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
