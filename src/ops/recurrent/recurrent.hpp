#pragma once

#include "ops/recurrent/cell.hpp"

namespace edgewise::ops {

/// LSTM, GRU and RNN. Inputs: X [T, N, I], W [D, G * H, I], and then those of a recurrence from its weights on.
struct Recurrent {
  Cell cell = {};

  std::string_view name() const;
  void fields(Fields& field) { cell.fields(field); }
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
  static Dim macs(const Inference& node);
};

/// What is left of those once a MatMul has projected the input of all steps: the part that must go step by step. Its
/// inputs are the RecurrenceInputs.
struct Recurrence {
  Cell cell = {};

  std::string_view name() const;
  void fields(Fields& field) { cell.fields(field); }
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;

  /// ONNX says it as the whole operator, with an identity matrix for W.
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  static Dim macs(const Inference& node);
};

}  // namespace edgewise::ops
