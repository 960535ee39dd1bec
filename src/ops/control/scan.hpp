#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: the carried values, the scanned ones, then the values that the body captures. The body takes the same, with
/// one item of each scanned value. It gives the carried values, and one item of each scan output.
///
/// The batched Scan of opset 8 is imported as one Scan within another.
struct Scan {
  int64_t carried = 0;
  int64_t num_scan_inputs = 0;

  // Each is empty for all zeros. A direction of 1 is backwards.
  std::vector<int64_t> scan_input_axes = {};
  std::vector<int64_t> scan_input_directions = {};
  std::vector<int64_t> scan_output_axes = {};
  std::vector<int64_t> scan_output_directions = {};

  static std::string_view name() { return "Scan"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
