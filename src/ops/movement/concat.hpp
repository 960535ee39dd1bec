#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Joins its inputs along an axis.
struct Concat {
  int64_t axis = 0;

  static std::string_view name() { return "Concat"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

/// Inputs: x, sizes?. Without sizes the parts are equal, but for a shorter last one.
struct Split {
  int64_t axis = 0;
  bool must_divide = false;  // allows no shorter part, as before opset 18; import sets it where the size is open

  static std::string_view name() { return "Split"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
};

}  // namespace edgewise::ops
