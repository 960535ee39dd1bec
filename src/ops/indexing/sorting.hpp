#pragma once

#include "ops/indexing/positions.hpp"

// In the order of both operators NaN is the largest number, and the two zeros are equal.

namespace edgewise::ops {

/// The k largest or smallest elements along an axis, always sorted, with the earlier of two equal ones first.
/// Inputs: x, k. Outputs: values, indices.
struct TopK {
  int64_t axis = -1;
  bool largest = true;
  bool sorted = true;

  static std::string_view name() { return "TopK"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// The distinct entries along an axis, sorted or as they first appear.
/// Outputs: those entries, where each first appears?, which of them each entry of x is?, how often each appears?.
struct Unique {
  int64_t axis = kNoAxis;
  bool sorted = true;

  static std::string_view name() { return "Unique"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

}  // namespace edgewise::ops
