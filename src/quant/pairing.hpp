#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// Bring every dialect to float operators, float weights, and QuantizeLinear nodes that are read by their
/// DequantizeLinear at once. Dynamic quantization goes altogether.
Rules pairing_rules();

}  // namespace edgewise
