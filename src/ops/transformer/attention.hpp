#pragma once

#include <limits>

#include "ops/op.hpp"

namespace edgewise::ops {

/// Inputs: query, key, value, mask?, past key?, past value?, the number of keys that are no padding?.
/// Outputs: y, present key?, present value?, the scores at the stage that `qk_matmul_output_mode` names?.
struct Attention {
  static constexpr float kDefaultScale = std::numeric_limits<float>::infinity();  // it follows from the head size

  bool is_causal = false;
  int64_t kv_num_heads = 0;
  int64_t q_num_heads = 0;
  int64_t qk_matmul_output_mode = 0;
  float scale = kDefaultScale;
  float softcap = 0;
  int64_t softmax_precision = 0;  // the code of an element type
  bool broadcasts_mask = false;   // along the keys, as in opset 23. Since then a short mask is padded

  static std::string_view name() { return "Attention"; }
  void fields(Fields& field);
  static Traits traits();
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
