#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: the operands, of which the first is a sequence, then the values that the body captures. The body takes the
/// same, with one item of each operand that is a sequence. It gives one item of each output.
struct SequenceMap {
  int64_t operands = 1;

  static std::string_view name() { return "SequenceMap"; }
  void fields(Fields& field) { field("operands", operands); }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
