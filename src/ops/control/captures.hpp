#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// How many inputs a node with bodies has in ONNX. The rest are captures, which are also the last inputs of each body.
/// A node without captures may have fewer, as those at the end may be left out.
size_t own_input_count(const Op& op);

size_t capture_count(const Op& op, size_t input_count);

}  // namespace edgewise::ops
