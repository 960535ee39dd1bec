#pragma once

#include <string_view>
#include <vector>

#include "ops/op.hpp"

namespace edgewise {

/// Every operator, with its default attributes.
const std::vector<Op>& all_operators();

/// By our name, which is that of the newest opset. Null for none.
const Op* find_operator(std::string_view name);

/// The operator that reads a node of ONNX's default domain, former names included. Null for none.
const Op* find_onnx_operator(std::string_view op_type);

// Each family lists its operators in the file `operators.cpp` of its folder.
std::vector<Op> control_operators();
std::vector<Op> elementwise_operators();
std::vector<Op> layer_operators();
std::vector<Op> movement_operators();
std::vector<Op> nn_operators();
std::vector<Op> quantization_operators();
std::vector<Op> reduction_operators();
std::vector<Op> shape_operators();

}  // namespace edgewise
