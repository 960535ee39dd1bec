#pragma once

#include "rewrite/rule.hpp"

// Each file of this folder lists its rules in one function. simplify.cpp puts the lists in order.

namespace edgewise::rules {

Rules constant_rules();
Rules control_rules();
Rules no_op_rules();
Rules sequence_rules();
Rules shape_rules();

Rules activation_rules();
Rules broadcast_rules();
Rules layer_norm_rules();
Rules pair_rules();
Rules slice_rules();
Rules weight_rules();
Rules window_rules();
Rules pixel_shuffle_rules();

/// Like `transpose_rules`, but the graph stays one that ONNX can say, with its Q/DQ nodes where they were.
Rules portable_transpose_rules();

}  // namespace edgewise::rules
