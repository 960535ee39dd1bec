#pragma once

#include "devices/dataflow/host_link.hpp"

namespace edgewise::dataflow {

/// The integer interpreter: each layer on whole tensors, element by element. It is slow, knows nothing of rows or
/// mappings, and is the oracle for the simulator. Adds the frame of each instruction to those of the inputs.
void interpret(const Code& code, std::vector<Frame>& frames);

}  // namespace edgewise::dataflow
