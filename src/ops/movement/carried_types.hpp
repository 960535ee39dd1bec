#pragma once

#include "ops/elementwise/cast.hpp"
#include "ops/movement/old_opsets.hpp"

namespace edgewise::ops {

/// The 8-bit floats and the types of fewer bits. Only a few operators take them, and Gather and Expand do not.
inline bool is_late_type(DType dtype) { return first_opset_with(dtype) > first_opset_with(DType::kBfloat16); }

/// For an operator that has taken the late types since opset `since`, and bfloat16 since there is one.
inline void carried_type_needs(NodeWriter& node, int since) {
  const DType dtype = input_type(node, 0).dtype;
  node.require_opset(first_opset_with(dtype));
  if (is_late_type(dtype)) node.require_opset(since);
}

}  // namespace edgewise::ops
