#pragma once

#include "devices/dataflow/code.hpp"
#include "devices/dataflow/network.hpp"

namespace edgewise::dataflow {

/// What checked code asks of a fabric: a layer for each instruction, with an edge for each stream that it reads.
/// Fails where that is more work than cycles can count.
Network network_of(const Code& code);

}  // namespace edgewise::dataflow
