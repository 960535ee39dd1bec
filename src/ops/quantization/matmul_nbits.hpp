#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// A float MatMul whose weights are packed codes, with a scale for each block of a column.
/// Inputs: a [..., K], b [N, blocks, bytes], scales [N, blocks], zero points? (packed like b, or floats like the
/// scales), the block of each of the K rows?, a bias? [N].
struct MatMulNBits {
  int64_t depth = 0;    // K
  int64_t columns = 0;  // N
  int64_t bits = 4;
  int64_t block_size = 0;
  int64_t accuracy_level = 0;  // permits a rounding of `a`, which never happens here

  static std::string_view name() { return "com.microsoft.MatMulNBits"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void write(NodeWriter& node) const;
  Dim macs(const Inference& node) const;

  /// Needs what is packed to be constant.
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
