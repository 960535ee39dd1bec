#pragma once

#include "ops/op.hpp"

// At run time an optional is nothing or its content, so all of these also take a plain tensor or sequence.

namespace edgewise::ops {

/// Holds its input. Without one it is empty.
struct Optional {
  std::string type = {};  // what an empty one would hold, as Type::to_string spells it: "sequence<int32[5]>"

  static std::string_view name() { return "Optional"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void eval(Evaluation& node);
  static void write(NodeWriter& node);
};

struct OptionalHasElement {
  static std::string_view name() { return "OptionalHasElement"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
  static void write(NodeWriter& node);
};

struct OptionalGetElement {
  static std::string_view name() { return "OptionalGetElement"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
