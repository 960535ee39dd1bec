#pragma once

#include "ops/indexing/positions.hpp"

// Operators that keep or reorder whole entries of an axis.

namespace edgewise::ops {

/// The entries along an axis for which a condition holds. Inputs: x, the condition, which may end early.
struct Compress {
  int64_t axis = kNoAxis;

  static std::string_view name() { return "Compress"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// Reverses the first steps of each sample. Inputs: x, how many steps each sample has.
struct ReverseSequence {
  int64_t batch_axis = 1;
  int64_t time_axis = 0;

  static std::string_view name() { return "ReverseSequence"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// Crops or pads with zeros on both sides. An odd element goes or comes at the end. Inputs: x, the new sizes.
struct CenterCropPad {
  std::vector<int64_t> axes = {};  // all of them

  static std::string_view name() { return "CenterCropPad"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
