#pragma once

#include <string_view>
#include <vector>

#include "ops/op.hpp"

namespace edgewise {

/// Every operator, with its default attributes.
const std::vector<Op>& all_operators();

/// By our name, which is that of the newest opset. Null for none.
const Op* find_operator(std::string_view name);

/// The operator that reads an ONNX node, former names included. Another domain goes in front, with a dot. Null for
/// none.
const Op* find_onnx_operator(std::string_view op_type);

// Each family lists its operators in the file `operators.cpp` of its folder.
std::vector<Op> classical_operators();
std::vector<Op> contrib_operators();
std::vector<Op> control_operators();
std::vector<Op> elementwise_operators();
std::vector<Op> indexing_operators();
std::vector<Op> layer_operators();
std::vector<Op> math_operators();
std::vector<Op> movement_operators();
std::vector<Op> nn_operators();
std::vector<Op> quantization_operators();
std::vector<Op> recurrent_operators();
std::vector<Op> reduction_operators();
std::vector<Op> sequence_operators();
std::vector<Op> shape_operators();
std::vector<Op> training_operators();
std::vector<Op> transformer_operators();
std::vector<Op> vision_operators();

}  // namespace edgewise
