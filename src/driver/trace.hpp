#pragma once

#include "base/function_ref.hpp"
#include "engine/program.hpp"

// Copies of a program that show its values. Every step stays as it is, and so do the bits that it computes.

namespace edgewise {

/// A result of a step that stands for a value of the model.
struct TracePoint {
  SharedMeaning meaning;
  std::string layer;  // the user's node
  std::string op;
  DType dtype;
  bool is_integer_layer;
  int depth;  // in bodies
};

/// Replaces the program's taps by one on the first buffer that stands for each value of the model. Each is labelled
/// with the name of that value. Returns them in the order of the steps.
std::vector<TracePoint> add_trace_taps(Program& program);

/// A further input of a program, which is read in place of a step's result.
struct Feed {
  SharedMeaning meaning;
  DType dtype;
};

/// Lets the steps read further inputs in place of the results that stand for `values`, so that each layer's error is
/// its own. Steps within bodies, and results whose shape depends on data, are left alone.
std::vector<Feed> cut_at_values(Program& program, FunctionRef<bool(const std::string&)> values);

}  // namespace edgewise
