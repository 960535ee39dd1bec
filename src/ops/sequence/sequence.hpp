#pragma once

#include "ops/op.hpp"

// Sequences of tensors. A position is one integer, which may count from the end.

namespace edgewise::ops {

struct SequenceEmpty {
  DType dtype = DType::kFloat32;

  static std::string_view name() { return "SequenceEmpty"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// The sequence of its inputs.
struct SequenceConstruct {
  static std::string_view name() { return "SequenceConstruct"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

/// Inputs: sequence, tensor, position?, which is the end by default.
struct SequenceInsert {
  static std::string_view name() { return "SequenceInsert"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

/// Inputs: sequence, position?, which is that of the last item by default.
struct SequenceErase {
  static std::string_view name() { return "SequenceErase"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

/// Inputs: sequence, position.
struct SequenceAt {
  static std::string_view name() { return "SequenceAt"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

struct SequenceLength {
  static std::string_view name() { return "SequenceLength"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

/// Inputs: x, split?: a list of the sizes of the parts, or a scalar that is the size of all but a shorter last one.
struct SplitToSequence {
  int64_t axis = 0;
  bool keepdims = true;  // counts only without `split`, when each part has the size 1

  static std::string_view name() { return "SplitToSequence"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
};

/// Joins the items along an axis that they have, or stacks them along a new one.
struct ConcatFromSequence {
  int64_t axis = 0;
  bool new_axis = false;

  static std::string_view name() { return "ConcatFromSequence"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

/// An open size in the type of a sequence may differ from item to item, so one item must not share it with another.
Type type_of_one_item(const Type& sequence);

/// Counts a position from the front, if it is in range. `may_append` also allows the one after the last item.
std::optional<int64_t> place_in_sequence(int64_t position, int64_t length, bool may_append = false);

/// The sizes of the parts that SplitToSequence makes of an axis of `size`. `split` is null where it is left out.
std::vector<int64_t> sizes_of_parts(int64_t size, const Tensor* split);

}  // namespace edgewise::ops
