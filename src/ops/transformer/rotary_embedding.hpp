#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Turns pairs of elements of each head by the angles of their position. Inputs: x, cosines, sines, positions?.
struct RotaryEmbedding {
  bool interleaved = false;  // a pair is two neighbours, instead of one element from each half
  int64_t num_heads = 0;
  int64_t rotary_embedding_dim = 0;  // how many elements of a head turn; 0 for all

  static std::string_view name() { return "RotaryEmbedding"; }
  void fields(Fields& field);
  static Traits traits();
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
