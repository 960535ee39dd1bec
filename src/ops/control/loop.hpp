#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: the most trips?, the condition?, the carried values, then the values that the body captures.
/// The body takes the trip's number, the carried values and the captured ones. It gives the next condition, the carried
/// values, and one item of each scan output. Unlike ONNX's, it does not take the condition, which is true if it runs.
///
/// The body's condition ends the loop even where the node has none to start with, as it does in ONNX Runtime.
struct Loop {
  enum Input : size_t { kMostTrips, kCondition, kFirstCarried };

  int64_t carried = 0;

  static std::string_view name() { return "Loop"; }
  void fields(Fields& field) { field("carried", carried); }
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  static void write(NodeWriter& node);
};

}  // namespace edgewise::ops
