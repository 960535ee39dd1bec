#pragma once

#include "rewrite/rule.hpp"

// From Q/DQ form to layers, in three stages. Each runs to its end before the next.

namespace edgewise {

/// Makes data move as codes: a DequantizeLinear sinks and a QuantizeLinear rises through transparent nodes, and pairs
/// cancel where they meet. Constant weights behind a QuantizeLinear become codes.
Rules code_movement_rules();

/// The part of that which moves stored weights: they are transposed and reshaped before they are dequantized.
Rules coded_weight_rules();

/// Lets a transpose pass through a DynamicQuantizeLinear.
Rule dynamic_transpose_rule();

/// Turns ConvInteger and MatMulInteger into integer layers, also where their zero points are computed.
Rule integer_product_rule();

/// Turns Conv, MatMul and Gemm into layers: integer ones where both factors are codes, and float ones otherwise.
Rules layer_rules();

/// Fuses scales, biases, residuals, activations and quantization into the layer before them, or into a new affine
/// layer.
Rules fusion_rules();

}  // namespace edgewise
