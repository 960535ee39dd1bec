#pragma once

#include "devices/dataflow/code.hpp"

// What the host does to the tensors that enter and leave the fabric.

namespace edgewise::dataflow {

/// A whole stream, as the host keeps it.
using Frame = std::vector<int16_t>;

/// Floats saturate, and NaN gives the lowest code.
Frame to_frame(const Input& input, const std::byte* tensor);

void from_frame(const Output& output, const Frame& frame, std::byte* tensor);

}  // namespace edgewise::dataflow
